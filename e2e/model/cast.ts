import { CONFIGMAPS, GADGETS, GIZMOS, WIDGETS } from "./state.js";

/** A controller of the model. Its definition and what the oracle expects of it are both made from this. */
export interface Role {
  readonly name: string;
  /** It reconciles the first of these that is served. */
  readonly for: readonly string[];
  /** An instance for each of `for`, which are all the CRDs that this can match. */
  readonly each?: { readonly group?: string; readonly labels?: string };
  readonly versions?: readonly string[];
  readonly labelSelector?: string;
  /** A second kind that it requires and watches. */
  readonly needs?: string;
  readonly optional?: string;
  /** A role with either of these follows each key's plan. */
  readonly reads?: readonly string[];
  readonly owns?: readonly string[];
  /** The label selector of those kinds. */
  readonly within?: string;
  readonly condition?: string;
  /** `switch` is a value that steps set. `observe` holds while the ConfigMap `a` exists. */
  readonly when?: "switch" | "observe";
  readonly finalizer?: boolean;
  readonly finalizeOnLeave?: boolean;
  /** It copies each object's value to a field of the status that is named after it. */
  readonly writes?: boolean;
  /** How long each reconcile takes on the fake clock, before it writes. */
  readonly takesMs?: number;
  readonly concurrency?: number;
  readonly timeoutMs?: number;
  readonly group?: string;
}

export const ROLES: readonly Role[] = [
  { name: "plain", for: [WIDGETS], optional: GADGETS, writes: true, concurrency: 2 },
  {
    name: "cleaner",
    for: [WIDGETS],
    labelSelector: "chosen=yes",
    needs: GADGETS,
    finalizer: true,
    finalizeOnLeave: true,
  },
  { name: "switched", for: [GADGETS], versions: ["v2"], when: "switch", finalizer: true, timeoutMs: 3000 },
  { name: "either", for: [GIZMOS, WIDGETS], when: "observe" },
  { name: "always", for: [CONFIGMAPS], optional: WIDGETS },
  { name: "every", for: [WIDGETS, GADGETS], each: { group: "example.com" } },
  { name: "labelled", for: [WIDGETS, GADGETS, GIZMOS], each: { labels: "chosen=yes" }, finalizer: true },
  { name: "left", for: [GIZMOS], finalizer: true, group: "pair" },
  { name: "right", for: [WIDGETS], optional: GADGETS, group: "pair" },
  { name: "busy", for: [WIDGETS], labelSelector: "chosen=yes", writes: true, takesMs: 100, concurrency: 2 },
  { name: "mover", for: [GIZMOS, GADGETS], versions: ["v2"], writes: true, takesMs: 100 },
  { name: "sharer", for: [WIDGETS], labelSelector: "chosen=yes", finalizer: true },
  { name: "reader", for: [WIDGETS], reads: [GADGETS, CONFIGMAPS], condition: "Ready", concurrency: 2 },
  { name: "owner", for: [WIDGETS], owns: [GADGETS, CONFIGMAPS], concurrency: 2 },
  { name: "picky", for: [WIDGETS], reads: [GADGETS], owns: [CONFIGMAPS], within: "chosen=yes" },
];

/** The kinds that a role has in `reads` or `owns`. */
export const readKindsOf = ({ reads = [], owns = [] }: Role): string[] => [...reads, ...owns];
export const followsPlans = (role: Role): boolean => readKindsOf(role).length > 0;

export const itemOf = (role: Role): string => role.group ?? role.name;
/** What can be added and removed. */
export const ITEMS = [...new Set(ROLES.filter((role) => !followsPlans(role)).map(itemOf))];
export const READERS = ROLES.filter(followsPlans).map(itemOf);
export const finalizerOf = (role: Role): string => `example.com/${role.name}`;

/** A controller, or one instance of it. */
export interface Actor {
  readonly id: string;
  readonly role: Role;
  readonly instance?: string;
}

export const ACTORS: readonly Actor[] = ROLES.flatMap((role): Actor[] =>
  role.each
    ? role.for.map((instance) => ({ id: `${role.name}/${instance}`, role, instance }))
    : [{ id: role.name, role }],
);

export const HOOKS = ["onStart", "reconcile", "finalize", "deleted", "onStop"] as const;
export type Hook = (typeof HOOKS)[number];
/** Of a reconcile only: `poll` asks to be requeued, and `complain` writes a new status and then throws. */
export type Behaviour = "throw" | "hang" | "poll" | "complain";
export const POLL_MS = 250;
export const GRACE_MS = 4000;
/** Shorter than the grace, so that calls also get stuck during a stop. */
export const STUCK_MS = 3500;
/** The documented number of stuck calls that give up their workers. */
export const MOST_STUCK = 10;
