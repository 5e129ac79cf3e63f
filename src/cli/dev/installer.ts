import { isDeepStrictEqual } from "node:util";
import { CRDS_PATH } from "../../catalog/crds/fetch.js";
import { InputError } from "../../input/validation.js";
import { ApiError } from "../../kube/errors.js";
import type { Configuration } from "../../manager/webhooks/entries.js";
import type { Connection } from "../../testing/connection.js";
import { installCRDs } from "../../testing/crds.js";
import type { Manifest } from "../../testing/manifests.js";
import { FIELD_MANAGER, Objects } from "../../testing/objects.js";
import { metadataAt } from "../../testing/settled/lag.js";
import { Admission } from "../../testing/webhooks/admission.js";
import { readCrdFiles } from "../crd-files.js";
import type { Loaded } from "./messages.js";
import { stampsOfCrdFiles } from "./sources.js";

/** Or a webhook on CRDs, running or dead, could refuse the very save that mends it. */
const NOT_BY_US = {
  name: "not-by-oncrd-dev",
  expression: `request.resource.resource != 'customresourcedefinitions' || request.options.?fieldManager.orValue('') != '${FIELD_MANAGER}'`,
};

/** Keeps the cluster's CRDs and webhook configurations as the modules and the files of `--crds` have them. */
export class Installer {
  readonly #admission: Admission;
  readonly #connection: Connection;
  readonly #paths: readonly string[];
  readonly #applied = new Map<string, Manifest>();
  /** Real CRDs run to megabytes, which are too slow to parse at each save. */
  #read: { readonly stamps: string; readonly crds: readonly Manifest[] } | undefined;

  constructor(connection: Connection, paths: readonly string[]) {
    this.#admission = new Admission(connection.request);
    this.#connection = connection;
    this.#paths = paths;
  }

  /**
   * Applies the CRDs that have changed or are missing, and resolves with their names. It changes none unless
   * the server would take them all, and the configurations. It deletes none, as their objects would go too.
   */
  async install({ crds, configurations }: Loaded, signal: AbortSignal): Promise<string[]> {
    const { request, transport } = this.#connection;
    // A file may be what `oncrd crds` wrote of an earlier definition, so the definition comes last.
    const wanted = new Map([...(await this.#fromFiles()), ...crds].map((crd) => [crd.metadata.name, crd]));
    const present = await metadataAt({ path: CRDS_PATH }, { transport, signal });
    const due = new Map(
      [...wanted].filter(
        ([name, crd]) => !present.has(name) || !isDeepStrictEqual(crd, this.#applied.get(name)),
      ),
    );

    const objects = new Objects(request);
    const tried = [
      ...(present.size > 0 ? due.values() : []),
      ...configurations.filter(({ webhooks }) => webhooks.length > 0),
    ];
    await Promise.all(tried.map((each) => objects.apply(each, { dryRun: true }))).catch(refuse);
    for (const name of due.keys()) this.#applied.delete(name);
    await installCRDs(request, [...due.values()]).catch(refuse);
    for (const [name, crd] of due) this.#applied.set(name, crd);
    return [...due.keys()];
  }

  /** Resolves once these are in force, in place of the last. */
  register(configurations: readonly Configuration[]): Promise<void> {
    return this.#admission.set(
      configurations.map(({ webhooks, ...rest }) => ({
        ...rest,
        webhooks: webhooks.map((each) => ({
          ...each,
          matchConditions: [...(each.matchConditions ?? []), NOT_BY_US],
        })),
      })),
    );
  }

  async #fromFiles(): Promise<readonly Manifest[]> {
    const stamps = await stampsOfCrdFiles(this.#paths);
    if (stamps !== this.#read?.stamps)
      this.#read = { stamps, crds: (await readCrdFiles(this.#paths)).map(({ crd }) => crd) };
    return this.#read.crds;
  }
}

function refuse(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  const [, name, reason = error.message] = /^PATCH \S+\/([^/?]+)\?\S+: (.*)/s.exec(error.message) ?? [];
  throw new InputError(`the API server refuses ${name ?? "a request"}: ${reason}${remedyFor(name, reason)}`);
}

function remedyFor(name: string | undefined, reason: string): string {
  const anew = `To begin anew without its objects, run "kubectl delete crd ${name}" and save again.`;
  if (reason.includes("immutable")) return `. ${anew}`;
  if (!reason.includes("storedVersions")) return "";
  return `. To keep its objects, run "oncrd crds PATH | oncrd migrate -" with this cluster's KUBECONFIG and save again. ${anew}`;
}
