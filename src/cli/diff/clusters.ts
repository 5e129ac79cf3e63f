import { map } from "rxjs";
import { first } from "../../async/signals.js";
import type { Controller, Group } from "../../definitions/types.js";
import { hostAccess } from "../../kube/credentials/host.js";
import { controllersOf, type Item, isForHost, isForMembers } from "../../manager/items.js";
import { readMembers } from "../../manager/member-access.js";
import { followMemberSecrets } from "../../manager/member-secrets.js";
import { messageOf } from "../../telemetry/logger.js";
import { rowName } from "../wording/rows.js";
import { PreviewedCluster } from "./cluster/previewed-cluster.js";
import { type CrdChange, type CrdSources, compareCrds } from "./crds.js";
import type { Preview } from "./preview.js";
import { showProgress } from "./progress.js";
import { type Report, reportOf } from "./report/report.js";
import { type Scope, Survey } from "./survey.js";

export type Wanted = CrdSources & Pick<Scope, "isChosen">;

/** Previews the host cluster and its members. What it has started goes on until `signal` fires. */
export async function previewClusters(
  wanted: Wanted,
  preview: Preview,
  signal: AbortSignal,
): Promise<Report> {
  const { items, isChosen } = wanted;
  const { findings, settings } = preview;
  const access = await hostAccess(settings);
  const host = new PreviewedCluster(undefined, access, preview);
  const surveys: Survey[] = [];
  showProgress(surveys, signal);
  host.catalog.run(signal).catch((error) => findings.add("failed", {}, messageOf(error)));
  const crds = await compareCrds({ transport: host.transport, signal }, wanted).catch(
    (error): CrdChange[] => {
      findings.add("failed", {}, `the CRDs cannot be compared: ${messageOf(error)}`);
      return [];
    },
  );
  for (const task of items.filter((item) => item.kind === "task"))
    if (isChosen(task.name) && !settings.disabled.has(task.name))
      findings.add("unknown", { controller: task.name }, "what it writes, as a preview runs no task");

  const hasChosen = (item: Item): boolean => controllersOf(item).some(({ name }) => isChosen(name));
  const chosen = items.filter(hasChosen);
  const newCrds = crds.flatMap(({ action, name }) => (action === "create" ? name : []));
  const scope = { cluster: host, host, namespace: access.namespace, isChosen, newCrds };
  surveys.push(new Survey({ ...scope, items: chosen.filter(isForHost) }, preview));
  const inMembers = chosen.filter(isForMembers);
  const members = inMembers.length > 0 ? await findMembers(scope, inMembers, preview, signal) : [];
  for (const cluster of members)
    surveys.push(new Survey({ ...scope, cluster, items: inMembers, newCrds: [] }, preview));
  await Promise.all(surveys.map((survey) => survey.run(signal)));
  // A hook need not await its writes.
  await Promise.allSettled(surveys.flatMap(({ cluster }) => [...cluster.shadow.writing]));
  return reportOf(surveys, crds, preview);
}

/** The member clusters of the moment. Where some cannot be known or reached, each controller is named for that. */
async function findMembers(
  { host, namespace: home, isChosen }: Omit<Scope, "items">,
  items: readonly (Controller | Group)[],
  preview: Preview,
  signal: AbortSignal,
): Promise<PreviewedCluster[]> {
  const { memberSecretSelector: labelSelector, memberSecretNamespace, disabled } = preview.settings;
  const controllers = items.filter(({ name }) => !disabled.has(name)).flatMap(controllersOf);
  function tell(type: "notRun" | "idle", message: string, cluster?: string): [] {
    for (const { name } of controllers.filter(({ name }) => isChosen(name) && !disabled.has(name)))
      preview.findings.add(type, { controller: rowName(name, { cluster }) }, message);
    return [];
  }
  if (!labelSelector) return tell("notRun", "it runs in member clusters: give --member-secret-selector");
  const furtherNamespaces = [memberSecretNamespace ?? []].flat();
  const secrets$ = followMemberSecrets(host, { labelSelector, home, furtherNamespaces });
  const secrets = await first(secrets$.pipe(map((each) => each.isSettled && each)), signal);
  const outage = secrets?.problem?.message ?? host.catalog.outage;
  if (outage || !secrets) return tell("notRun", outage ?? "the members' Secrets were not read");
  const members = readMembers({ fromSecrets: secrets.kubeconfigs, fromCode: new Map() }, new Map());
  if (members.size === 0) return tell("idle", "no Secret stands for a member cluster");
  return [...members].flatMap(([name, { access, flaw }]) =>
    access ? new PreviewedCluster(name, access, preview) : tell("notRun", flaw, name),
  );
}
