// The operator of the measures `children` and `crowded`, for a contender that has only a client. It remembers what it
// has applied by a hash on each child.
import { createHash } from "node:crypto";
import { childrenOf, countTurn, job, pool } from "./job.js";

const HASH = "bench.oncrd.dev/hash";
const LABEL = "bench.oncrd.dev/child-of";

/** Selects this operator's children, and no other object. */
export const SELECTOR = `${LABEL}=${job.plural}`;

const keyOf = ({ namespace, name }) => `${namespace}/${name}`;
const hashOn = (child) => child?.metadata.annotations?.[HASH];
const isReady = ({ spec, status }) => !spec || status?.availableReplicas >= spec.replicas;

/**
 * `apply(plural, child)` resolves with the stored child. Pass each listed object and each event to `onOwner` or
 * `onChild`, and call `start` once all lists are in.
 */
export function operatorOn({ apply, patchStatus }) {
  const owners = new Map();
  const children = new Map();
  /** The hash of each apply that has no answer yet, as its event may come first. */
  const sent = new Map();
  /** The owners that wait or are worked on, each with whether it needs another turn. */
  const busy = new Map();
  let isStarted = false;

  async function keep(owner, { resource, object }) {
    const { apiVersion, kind } = owner;
    const { namespace, name, uid } = owner.metadata;
    const [plural] = resource.split(".");
    const key = `${plural} ${keyOf(owner.metadata)}`;
    const hash = createHash("sha256").update(JSON.stringify(object)).digest("base64");
    if (hashOn(children.get(key)) === hash) return children.get(key);
    const metadata = {
      namespace,
      name,
      labels: { ...object.metadata.labels, [LABEL]: job.plural },
      annotations: { [HASH]: hash },
      ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
    };
    sent.set(key, hash);
    children.set(key, await apply(plural, { ...object, metadata }));
    sent.delete(key);
    return children.get(key);
  }

  async function reconcile(owner) {
    const kept = [];
    for (const child of childrenOf(owner)) kept.push(await keep(owner, child));
    const [status, reason] = kept.every(isReady) ? ["True", "ChildrenReady"] : ["False", "ChildrenNotReady"];
    const { generation: observedGeneration } = owner.metadata;
    const [last] = owner.status?.conditions ?? [];
    if (last?.status !== status || last.observedGeneration !== observedGeneration) {
      const lastTransitionTime = last?.status === status ? last.lastTransitionTime : new Date().toISOString();
      const conditions = [{ type: "Ready", status, reason, observedGeneration, lastTransitionTime }];
      await patchStatus(owner, { observedGeneration, conditions });
    }
    countTurn(owner);
  }

  const work = pool(async (key) => {
    while (busy.get(key)) {
      busy.set(key, false);
      await reconcile(owners.get(key));
    }
    busy.delete(key);
  });

  function wake(key) {
    if (!isStarted || !owners.has(key)) return;
    const isBusy = busy.has(key);
    busy.set(key, true);
    if (!isBusy) work(key);
  }

  return {
    onOwner(owner) {
      const key = keyOf(owner.metadata);
      const last = owners.get(key);
      owners.set(key, owner);
      if (last?.metadata.generation !== owner.metadata.generation) wake(key);
    },
    /** The event of its own write wakes nobody. */
    onChild(plural, child, isDeleted) {
      const key = `${plural} ${keyOf(child.metadata)}`;
      const last = children.get(key);
      if (isDeleted) children.delete(key);
      else children.set(key, child);
      const isKnown = hashOn(child) === hashOn(last) && isReady(child) === isReady(last ?? child);
      if (isDeleted || !(isKnown || hashOn(child) === sent.get(key))) wake(keyOf(child.metadata));
    },
    start() {
      isStarted = true;
      for (const key of owners.keys()) wake(key);
    },
  };
}
