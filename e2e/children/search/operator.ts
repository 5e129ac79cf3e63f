import { faults, isWatchOf } from "../../support/proxy.js";
import { CONTROLLER, isOpen, listOf } from "./oracle.js";
import { ROUTES } from "./tenant.js";

const isForOne = ({ path }) => /\/namespaces\/[^/]+\/(configmaps|routes|secrets)\/[^/]+$/.test(path);

/** The product behind a proxy, and the steps that befall it. */
export class Operator {
  /** Under each owner's UID, the version that its last call had, and the states that this gave. */
  calls = new Map();
  #cluster;
  #proxy;
  #rules = [];

  constructor(cluster, proxy) {
    this.#cluster = cluster;
    this.#proxy = proxy;
  }

  async restart() {
    await this.stop();
    this.calls.clear();
    // Imported late, so that it has the bug that has just been planted.
    const { defineController, resource } = await import("oncrd");
    const controller = defineController({
      name: CONTROLLER,
      for: resource("secrets", { labelSelector: CONTROLLER }),
      owns: ["configmaps", ROUTES],
      concurrency: 4,
      reconcile: async (owner, { children }) => {
        const result = await children(listOf(owner).map(alternativesOf));
        const { uid, resourceVersion } = owner.metadata;
        this.calls.set(uid, { resourceVersion, states: result.children.map(({ state }) => state) });
      },
    });
    this.run = await this.#cluster.runManager({
      controllers: [controller],
      kubeconfig: this.#proxy.kubeconfig,
    });
    await this.run.waitForState(CONTROLLER, "running");
  }

  stop() {
    return this.run?.stop();
  }

  refuse({ method, times }) {
    this.#inject(method, faults.status(500), times);
  }

  /** The server does as it was asked. */
  loseAnswers({ method, times }) {
    this.#inject(method, faults.cut(), times);
  }

  lag({ watched }) {
    this.#rules.push(this.#proxy.interrupt(isWatchOf(watched), faults.holdResponse()));
  }

  relist({ watched }) {
    this.#proxy.interrupt(isWatchOf(watched), faults.errorEvent(410));
  }

  resetConnections() {
    this.#proxy.resetConnections();
  }

  endFaults() {
    for (const rule of this.#rules.splice(0)) rule.remove();
  }

  /** The requests for single objects since the last call. */
  requests() {
    return this.#proxy.requests.splice(0).filter(isForOne);
  }

  #inject(method, fault, times) {
    const matches = (request) => request.method === method && isForOne(request);
    this.#rules.push(this.#proxy.inject(matches, fault, { times }));
  }
}

function alternativesOf({ wave, entries }) {
  const anyOf = entries.map(({ kind, name, value, keep, adopt, gated }) => ({
    resource: kind === "map" ? "configmaps" : ROUTES,
    object: { metadata: { name }, data: { value } },
    ready: gated ? isOpen : undefined,
    wave,
    keep,
    adopt,
  }));
  return anyOf.length > 1 ? { anyOf } : anyOf[0];
}
