// Writes a CRD so that it does not matter who wrote it before, or who writes it next.
import { CRDS_PATH } from "../../catalog/crds/fetch.js";
import { InputError } from "../../input/validation.js";
import { type Preconditions, writeConditionally } from "../../kube/client/conditional.js";
import { APPLY_PATCH, JSON_PATCH, MERGE_PATCH } from "../../kube/client/endpoint.js";
import { withoutUpdatesOf } from "../../kube/field-managers.js";
import { type Api, crdPath, FIELD_MANAGER, patch, readCrd, send } from "./api.js";
import { type Judgement, manifestOf } from "./judge.js";
import { type Installed, isInstalled, keepingCaBundle, type Spec, storageOf, withCaBundle } from "./spec.js";
import type { Marks } from "./wanted.js";

export async function createCrd(api: Api, judgement: Judgement): Promise<Installed> {
  const query = { fieldManager: FIELD_MANAGER };
  const created = await send<Installed>(api, {
    method: "POST",
    path: CRDS_PATH,
    query,
    body: manifestOf(judgement),
  });
  const marked = await writeMarks(api, created, judgement.marks);
  await disown(api, marked);
  return marked;
}

/** An apply, so that a later run can tell which labels and annotations are its own to remove. */
export function writeMarks(
  api: Api,
  { apiVersion, kind, metadata }: Installed,
  marks: Marks,
): Promise<Installed> {
  const { name, uid } = metadata;
  const body = { apiVersion, kind, metadata: { name, uid, ...marks } };
  return patch(api, crdPath(name), APPLY_PATCH, body, { force: true });
}

/** Replaces the whole spec, because an apply would leave what another tool has put there, such as a conversion. */
export async function writeSpec(api: Api, seen: Installed, spec: Spec): Promise<Installed> {
  const written = await unlessChanged(api, seen, (latest, { resourceVersion }) =>
    patch(api, crdPath(seen.metadata.name), JSON_PATCH, [
      { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
      { op: "replace", path: "/spec", value: keepingCaBundle(spec, latest.spec) },
    ]),
  );
  await disown(api, written);
  return written;
}

/** `seen` is from before the objects were rewritten. */
export async function trimStoredVersions(api: Api, seen: Installed): Promise<Installed> {
  const trimmed = await unlessChanged(api, seen, async (latest, metadata) => {
    // Another version may have been the stored one in between.
    if (latest.metadata.generation !== seen.metadata.generation) throw changedMeanwhile();
    const status = { storedVersions: [storageOf(seen.spec)] };
    return patch(api, `${crdPath(seen.metadata.name)}/status`, MERGE_PATCH, { metadata, status });
  });
  await disown(api, trimmed);
  return trimmed;
}

/** Gives up the fields that migrate has written, so that Helm or a GitOps tool can apply them with no conflict. */
export async function disown(api: Api, seen: Installed): Promise<void> {
  const { name } = seen.metadata;
  await writeConditionally<Installed | undefined, void>({
    seen,
    read: () => readCrd(api, name),
    async write(latest, preconditions) {
      const managedFields = latest && withoutUpdatesOf(FIELD_MANAGER, latest.metadata);
      if (managedFields)
        await patch(api, crdPath(name), MERGE_PATCH, { metadata: { ...preconditions, managedFields } });
    },
    signal: api.signal,
  });
}

export async function readUnchanged(api: Api, seen: Installed): Promise<Installed> {
  return checkedAgainst(seen, await readCrd(api, seen.metadata.name));
}

function unlessChanged(
  api: Api,
  seen: Installed,
  write: (latest: Installed, preconditions: Preconditions) => Promise<Installed>,
): Promise<Installed> {
  return writeConditionally<Installed | undefined, Installed>({
    seen,
    read: () => readCrd(api, seen.metadata.name),
    async write(latest, preconditions) {
      return write(checkedAgainst(seen, latest), preconditions);
    },
    signal: api.signal,
  });
}

/** The steps were planned for one spec. Only its `caBundle` may have changed since. */
function checkedAgainst(seen: Installed, latest: Installed | undefined): Installed {
  const isSame = latest && latest.metadata.uid === seen.metadata.uid;
  if (isSame && isInstalled(withCaBundle(seen.spec, undefined), latest.spec)) return latest;
  throw changedMeanwhile();
}

function changedMeanwhile(): InputError {
  return new InputError(
    "something else has changed the CRD meanwhile. If that is a GitOps tool, pause it or give it the same files.",
  );
}
