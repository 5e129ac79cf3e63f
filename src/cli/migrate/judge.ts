// What migrate would do, found with reads and dry runs alone.
import { CRDS_PATH } from "../../catalog/crds/fetch.js";
import type { Crd } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import { JSON_PATCH } from "../../kube/client/endpoint.js";
import { ApiError, hasCode } from "../../kube/errors.js";
import { type Finding, finding } from "../crds/findings.js";
import { type Api, crdPath, discover, FIELD_MANAGER, patch, readCrd, send, unlessMissing } from "./api.js";
import { causeOf } from "./causes.js";
import type { OnProgress } from "./each-object.js";
import { type Order, plan, podsNeeded, type Step } from "./plan.js";
import {
  type Installed,
  isInstalled,
  keepingCaBundle,
  type Spec,
  versionIn,
  webhookOf,
  withCaBundle,
  withVersionsOf,
} from "./spec.js";
import { survey } from "./survey.js";
import { hasMarks, type Marks, marksOf, specOf } from "./wanted.js";

export interface Judgement {
  readonly name: string;
  /** Whether the CRD is absent, or is not as its file has it. Its objects can need steps even if it is. */
  readonly differs: boolean;
  readonly steps: readonly Step[];
  /** What would be lost or refused. Each stops migrate unless it is accepted. */
  readonly findings: readonly Finding[];
  /** What stops migrate in any case, such as a missing right or a CRD that the server refuses. */
  readonly obstacles: readonly string[];
  readonly notes: readonly string[];
  readonly order: Order;
  readonly installed: Installed | undefined;
  readonly wanted: Spec;
  readonly marks: Marks;
}

const NOTHING_KNOWN = { differs: true, steps: [], findings: [], notes: [], order: "any" } as const;
const DRY_RUN = { dryRun: "All", fieldValidation: "Strict", fieldManager: FIELD_MANAGER };

/** Compares each CRD with the installed one and with the stored objects. It changes nothing. */
export async function judgeMigration(
  api: Api,
  crds: readonly Crd[],
  onProgress?: (name: string, done: number, total: number | undefined) => void,
): Promise<Judgement[]> {
  const judgements: Judgement[] = [];
  for (const crd of crds) {
    const { name } = crd.metadata;
    const installed = await readCrd(api, name).catch((error) => {
      throw error instanceof ApiError
        ? new InputError(`cannot read the CRD ${name}: ${causeOf(error)}`)
        : error;
    });
    judgements.push(
      installed
        ? await judgeChange(api, crd, installed, onProgress?.bind(undefined, name))
        : await judgeNew(api, crd),
    );
  }
  return judgements;
}

/** The whole CRD, as it is created. */
export function manifestOf({ name, marks, wanted }: Pick<Judgement, "name" | "marks" | "wanted">): object {
  const type = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
  return { ...type, metadata: { name, ...marks }, spec: wanted };
}

async function judgeNew(api: Api, crd: Crd): Promise<Judgement> {
  const given = { name: crd.metadata.name, wanted: specOf(crd), marks: marksOf(crd) };
  const { name, wanted } = given;
  const obstacles: string[] = [];
  const request = { method: "POST", path: CRDS_PATH, query: DRY_RUN, body: manifestOf(given) } as const;
  await send(api, request).catch((error) => obstacles.push(refusalOf(name, error)));
  const rival = await pluralOfKind(api, wanted);
  if (rival)
    obstacles.push(
      `${name} would never be served, because ${rival}.${wanted.group} has the kind ${wanted.names.kind}. A plural cannot change.`,
    );
  const notes = webhookOf(wanted)
    ? [`${name} converts between its versions only once the operator's pods run`]
    : [];
  const steps: Step[] = [{ action: "create" }];
  return {
    ...given,
    differs: true,
    steps,
    findings: [],
    obstacles,
    notes,
    order: "any",
    installed: undefined,
  };
}

async function judgeChange(
  api: Api,
  crd: Crd,
  installed: Installed,
  onProgress?: OnProgress,
): Promise<Judgement> {
  const { name, deletionTimestamp } = installed.metadata;
  const obstacles = deletionTimestamp ? [`${name} is being deleted. Wait until it has gone.`] : [];
  const marks = marksOf(crd);
  let wanted = specOf(crd);
  try {
    wanted = await asStored(api, installed, wanted, marks);
  } catch (error) {
    obstacles.push(refusalOf(name, error));
    // Without the right to write, the rest can still be told. Of an invalid CRD it cannot.
    if (!hasCode(error, 403)) return { ...NOTHING_KNOWN, name, obstacles, installed, wanted, marks };
  }
  const { findings, notes, claimed } = await survey(api, installed, wanted, onProgress).catch((error) => {
    if (!(error instanceof ApiError)) throw error;
    obstacles.push(`cannot list ${name}, to see what the change would do: ${causeOf(error)}`);
    return { findings: [] as Finding[], notes: [], claimed: [] };
  });
  const pods = podsNeeded(installed.spec, wanted);
  if (pods.old && pods.new)
    findings.push(
      finding(
        `${name}: the conversion gains a version or moves, and loses a version, so the new pods would have to convert ` +
          "the removed version too. Make that two releases",
      ),
    );
  const labelling: Step[] = hasMarks(installed, marks) ? [] : [{ action: "label" }];
  return {
    name,
    differs: labelling.length > 0 || !isInstalled(wanted, installed.spec),
    steps: [...labelling, ...plan({ installed, wanted, claimed })],
    findings,
    obstacles,
    notes,
    order: pods.old && !pods.new ? "migrate first" : "pods first",
    installed,
    wanted,
    marks,
  };
}

/** The spec as the server would store it. The dry run keeps removed versions, which may still be in `storedVersions`. */
async function asStored(api: Api, installed: Installed, spec: Spec, marks: Marks): Promise<Spec> {
  const { metadata, spec: before } = installed;
  if (isInstalled(spec, before) && hasMarks(installed, marks)) return spec;
  const operations = [
    { op: "replace", path: "/spec", value: keepingCaBundle(withVersionsOf(spec, before), before) },
    { op: "add", path: "/metadata/labels", value: { ...metadata.labels, ...marks.labels } },
    { op: "add", path: "/metadata/annotations", value: { ...metadata.annotations, ...marks.annotations } },
  ];
  const tried = await patch<Installed>(api, crdPath(metadata.name), JSON_PATCH, operations, DRY_RUN);
  const versions = tried.spec.versions.filter(({ name }) => versionIn(spec, name));
  return withCaBundle({ ...tried.spec, versions }, webhookOf(spec)?.caBundle);
}

/** The plural under which the cluster serves this kind already. */
async function pluralOfKind(api: Api, { group, names }: Spec): Promise<string | undefined> {
  const found = await send<{ versions: { version: string }[] }>(api, { path: `/apis/${group}` }).catch(
    unlessMissing,
  );
  for (const { version } of found?.versions ?? []) {
    const rival = (await discover(api, group, version)).find(
      ({ name, kind }) => kind === names.kind && name !== names.plural && !name.includes("/"),
    );
    if (rival) return rival.name;
  }
  return undefined;
}

function refusalOf(name: string, error: unknown): string {
  if (!hasCode(error, 400, 403, 413, 422)) throw error;
  return `the server refuses the CRD ${name}: ${error.message}`;
}
