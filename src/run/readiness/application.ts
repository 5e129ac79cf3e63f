// Argo CD's Application. Its conditions are only errors and warnings, and nothing in it names a generation.
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../kube/objects.js";
import { at, conditionsOf, textOf, UNSEEN, withoutZeros } from "./status.js";

export const APPLICATIONS = "applications.argoproj.io";

export function whyApplicationNotReady(application: KubeObject): string | undefined {
  const status = at(application, "status");
  const error = conditionsOf(status).find(({ type }) => type.endsWith("Error"));
  if (error) return `it reports ${error.type}: ${error.detail}`;
  if (!isCompared(at(application, "spec"), at(status, "sync", "comparedTo"))) return UNSEEN;
  const unless = (field: string, wanted: string): string | undefined => {
    const actual = textOf(at(status, field, "status")) || "not reported";
    return actual === wanted ? undefined : `its ${field} status is ${actual}`;
  };
  const isSyncing = at(status, "operationState", "phase") === "Running";
  return unless("sync", "Synced") ?? unless("health", "Healthy") ?? (isSyncing ? "it is syncing" : undefined);
}

/** `comparedTo` is the controller's copy of the parts of the spec that the status is about. */
function isCompared(spec: unknown, comparedTo: unknown): boolean {
  const isSame = (...path: string[]): boolean => {
    const wanted = withoutZeros(at(spec, ...path));
    // The controller adds what it has derived, such as the server of a cluster that is given by name.
    return wanted === undefined || isDeepStrictEqual(wanted, withoutZeros(at(comparedTo, ...path)));
  };
  const source = withoutZeros(at(spec, "sources")) ? "sources" : "source";
  return isSame(source) && ["server", "name", "namespace"].every((field) => isSame("destination", field));
}
