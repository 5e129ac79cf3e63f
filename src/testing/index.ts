export { type Cluster, type ClusterOptions, startCluster } from "./cluster.js";
export type { ExpectedCondition } from "./conditions.js";
export type { Crds } from "./crds.js";
export type { Outside, Scenario, ScenarioContext, TryFaultsOptions } from "./faults/options.js";
export type { Manifest, Manifests, StoredObject } from "./manifests.js";
export type { ExpectedState, LogLine, RunManagerOptions, RunningManager } from "./run-manager.js";
export type { Rights } from "./service-account.js";
export type { SettledOptions } from "./settled/settled.js";
export { type WaitOptions, waitFor } from "./wait-for.js";
