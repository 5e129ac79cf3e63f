import type { Point } from "./journal.js";

/** What goes wrong in one play. */
export type Fault =
  | { readonly type: "crash" | "lostAnswer"; readonly point: string }
  /** The operator is down until the scenario calls `settled` for this time. */
  | { readonly type: "down"; readonly checkpoint: number }
  | { readonly type: "restarts" };

/** The faults to try, given what the operator did in the two clean plays, and which calls of `settled` followed a change. */
export function faultsOf(
  earlier: readonly Point[],
  points: readonly Point[],
  checkpointsAfterChange: readonly number[],
): Fault[] {
  const steadyName = ({ name, byNumber = name }: Point): string =>
    earlier.some((point) => point.name === name) ? name : byNumber;
  return [
    { type: "restarts" },
    ...points.map((point): Fault => ({ type: "crash", point: steadyName(point) })),
    ...points.flatMap(({ name, isWrite }): Fault[] => (isWrite ? [{ type: "lostAnswer", point: name }] : [])),
    ...checkpointsAfterChange.map((checkpoint): Fault => ({ type: "down", checkpoint })),
  ];
}

/** A play's name, which the option `only` takes. */
export function nameOf(fault: Fault): string {
  switch (fault.type) {
    case "crash":
      return `crash after ${fault.point}`;
    case "lostAnswer":
      return `lost answer to ${fault.point}`;
    case "down":
      return `down until settled #${fault.checkpoint}`;
    case "restarts":
      return "restart after each settled";
  }
}
