// The steps from an installed CRD to a wanted one. Each leaves a working CRD, from which the rest can be planned again.
import {
  type Installed,
  isInstalled,
  isSameHost,
  type Spec,
  servedBy,
  serving,
  storageOf,
  versionsInUse,
  webhookOf,
  withCaBundle,
  withVersionsOf,
} from "./spec.js";

export type Step =
  | { readonly action: "create" }
  /** Write the labels and annotations. */
  | { readonly action: "label" }
  /** Add the conversion and the new versions, unserved. `isExposed`: requests need the new webhook from then on. */
  | { readonly action: "prepare"; readonly spec: Spec; readonly isExposed: boolean }
  /** Wait until the API server can convert to these versions. */
  | { readonly action: "probe"; readonly versions: readonly string[] }
  | { readonly action: "apply"; readonly spec: Spec }
  /** Store each object in `to`, and trim `storedVersions`. */
  | { readonly action: "rewrite"; readonly from: readonly string[]; readonly to: string }
  | { readonly action: "unserve"; readonly spec: Spec; readonly versions: readonly string[] }
  /** Take these versions out of each object's `managedFields`. */
  | { readonly action: "clear"; readonly versions: readonly string[] }
  /** Remove versions, or the conversion that they needed. */
  | { readonly action: "drop"; readonly spec: Spec; readonly versions: readonly string[] };

export type Order = "pods first" | "migrate first" | "any";

export interface Facts {
  readonly installed: Installed;
  /** In the form in which the server would return it. */
  readonly wanted: Spec;
  /** The retired versions that some object's `managedFields` name. */
  readonly claimed: readonly string[];
}

export function plan({ installed, wanted, claimed }: Facts): Step[] {
  const { spec: before } = installed;
  const steps: Step[] = [];
  let current = before;
  function write(step: Step & { spec: Spec }): void {
    if (!isInstalled(step.spec, current)) steps.push(step);
    current = step.spec;
  }

  const from = olderStored(installed, wanted);
  const unserved = servedBy(before).filter((name) => !servedBy(wanted).includes(name));
  const dropped = before.versions.map(({ name }) => name).filter((name) => !hasVersion(wanted, name));
  const cleared = [...new Set([...unserved, ...dropped, ...claimed])].filter(
    (name) => !versionsInUse(wanted).includes(name),
  );
  // A conversion that is to go stays until no object and no request can need it.
  const { conversion } =
    webhookOf(wanted) || from.length + cleared.length === 0 ? wanted : withCaBundle(before, undefined);
  const bridge = withVersionsOf({ ...wanted, conversion }, before);

  const webhook = webhookOf(bridge);
  const isElsewhere = !isSameHost(webhook, webhookOf(before));
  if (webhook && (isElsewhere || from.length > 0 || addedVersions(before, wanted).length > 0)) {
    const spec = serving(withVersionsOf({ ...before, conversion }, wanted), servedBy(before));
    const isExposed = new Set([...versionsInUse(before), ...olderStored(installed, before)]).size > 1;
    write({ action: "prepare", spec, isExposed: isElsewhere && isExposed });
    steps.push({ action: "probe", versions: versionsInUse(wanted) });
  }
  write({ action: "apply", spec: serving(bridge, [...servedBy(before), ...servedBy(wanted)]) });
  if (from.length > 0) steps.push({ action: "rewrite", from, to: storageOf(wanted) });
  write({ action: "unserve", spec: serving(bridge, servedBy(wanted)), versions: unserved });
  if (cleared.length > 0) steps.push({ action: "clear", versions: cleared });
  write({ action: "drop", spec: wanted, versions: dropped });
  return steps;
}

/** The versions that objects may be stored in, other than the one that `spec` stores. */
export function olderStored({ spec: before, status }: Installed, spec: Spec): string[] {
  const stored = new Set([storageOf(before), ...(status?.storedVersions ?? [])]);
  return [...stored].filter((name) => name !== storageOf(spec));
}

/** Which pods must answer the webhook during the steps: those of the installed release, of the new one, or both. */
export function podsNeeded(before: Spec, wanted: Spec): { readonly old: boolean; readonly new: boolean } {
  const [from, to] = [webhookOf(before), webhookOf(wanted)];
  const removesVersion = versionsInUse(before).some((name) => !hasVersion(wanted, name));
  return {
    old: Boolean(from) && (!to || removesVersion),
    new: Boolean(to) && (!isSameHost(from, to) || addedVersions(before, wanted).length > 0),
  };
}

function addedVersions(before: Spec, wanted: Spec): string[] {
  return versionsInUse(wanted).filter((name) => !versionsInUse(before).includes(name));
}

function hasVersion({ versions }: Spec, name: string): boolean {
  return versions.some((each) => each.name === name);
}
