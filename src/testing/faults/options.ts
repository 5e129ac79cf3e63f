import { callable, fields, listOf, text } from "../../input/validation.js";
import type { RunManagerOptions } from "../run-manager.js";
import type { SettledOptions } from "../settled/settled.js";

/** State outside the cluster, such as that of a mock of a cloud's API. */
export interface Outside {
  /** Called before each play. */
  reset(): unknown;
  /** Gives the state, as plain data. It is compared like the cluster's objects. */
  read(): unknown;
}

export interface TryFaultsOptions extends RunManagerOptions {
  readonly outside?: Outside | undefined;
  /** Paths that may differ between plays, such as `status.attempts`, `Job.spec.*.image` or `outside.calls`. */
  readonly ignore?: readonly string[] | undefined;
  /** The name of the one play to try after the clean ones, as a failure gives it. */
  readonly only?: string | undefined;
}

export interface ScenarioContext {
  /** A new namespace for each play. */
  readonly namespace: string;
  /** As a Manager's `settled`, but across crashes. The plays are compared at each call. */
  settled(options?: SettledOptions): Promise<void>;
  /** As a Manager's `advance`, followed by `settled`. */
  advance(duration: string | number): Promise<void>;
}

/** Makes its changes through the cluster, and waits for the operator with `settled`. */
export type Scenario = (context: ScenarioContext) => unknown;

/** Returns the options of the Managers. */
export function checkOptions({ outside, ignore, only, ...ofManager }: TryFaultsOptions): RunManagerOptions {
  fields({ ignore: listOf(text), only: text })({ ignore, only }, "tryFaults:");
  for (const method of outside ? (["reset", "read"] as const) : [])
    callable(outside?.[method], `tryFaults: outside.${method}`);
  return ofManager;
}
