import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { standInCRD } from "../../support/crds.js";
import { startProxy } from "../../support/proxy.js";
import { Journal } from "./journal.js";
import { Operator } from "./operator.js";
import { CONTROLLER, judgeChanges, judgeRest } from "./oracle.js";
import { NAMESPACES } from "./scenarios.js";
import { apply, pathOf, ROUTES, Tenant } from "./tenant.js";

/** Only so that calls fall between beats as well as across them. No verdict depends on it. */
const BEAT_MS = 30;

/** Plays one scenario, and throws at the first rule that is broken. Returns how many prunings it has judged. */
export async function play(cluster, rounds, { patienceMs = 60_000 } = {}) {
  const prefix = `s${randomBytes(4).toString("hex")}`;
  const tenants = Array.from({ length: NAMESPACES }, (_, index) => new Tenant(cluster, `${prefix}-${index}`));
  const proxy = await startProxy(cluster);
  const operator = new Operator(cluster, proxy);
  const journal = new Journal(cluster);
  /** The revisions before and after each. */
  const uninstalls = [];
  let hasRoutes = false;
  let since = 0;
  let prunings = 0;

  const childKinds = () => (hasRoutes ? ["map", "route"] : ["map"]);
  const listAll = (kind) => cluster.request("GET", pathOf(kind));
  const revisionNow = async () => Number((await listAll("owner")).metadata.resourceVersion);
  const within =
    ({ namespace }) =>
    (each) =>
      (each.object ?? each).metadata.namespace === namespace;

  async function toggleCRD() {
    hasRoutes = !hasRoutes;
    if (hasRoutes) {
      await cluster.installCRD(standInCRD(ROUTES));
      return journal.follow("route", pathOf("route"));
    }
    const from = await revisionNow();
    await cluster.uninstallCRD(ROUTES);
    uninstalls.push([from, await revisionNow()]);
  }

  /** Throws unless the cluster is as the lists say, and each owner's last call has reported that. */
  async function checkRest() {
    const owners = (await listAll("owner")).items;
    const children = [];
    for (const kind of childKinds())
      for (const object of (await listAll(kind)).items) children.push({ kind, object });
    const blocked = [];
    for (const tenant of tenants) {
      const here = {
        owners: owners.filter(within(tenant)),
        children: children.filter(within(tenant)),
        hasRoutes,
      };
      for (const [name, states] of judgeRest(here)) {
        const { uid, resourceVersion } = here.owners.find(({ metadata }) => metadata.name === name).metadata;
        expect(operator.calls.get(uid), `the last call for ${tenant.namespace}/${name}`).toEqual({
          resourceVersion,
          states,
        });
        if (states.includes("failed")) blocked.push(tenant.namespace);
      }
    }
    return blocked;
  }

  /** A write to each watched kind, so that the journal is known to be whole up to the revision that this returns. */
  async function catchUp() {
    const upTo = await revisionNow();
    for (const kind of ["owner", ...childKinds()]) {
      const metadata = { name: "mark", namespace: "default", labels: { at: String(upTo) } };
      const { resourceVersion } = (await apply(cluster.request, kind, { metadata })).metadata;
      await waitFor(() => journal.events.some(({ revision }) => revision === Number(resourceVersion)));
    }
    return upTo;
  }

  async function judgeJournal() {
    const upTo = await catchUp();
    const wentWithCRD = (revision) => uninstalls.some(([from, to]) => from < revision && revision <= to);
    for (const tenant of tenants) {
      const events = journal.events.filter(within(tenant)).filter(({ revision }) => revision <= upTo);
      const excused = ({ kind, object, revision }) =>
        tenant.deleted.has(object.metadata.uid) || (kind === "route" && wentWithCRD(revision));
      prunings += judgeChanges(events, { excused, since });
    }
    return upTo;
  }

  async function converge() {
    const rest = await waitFor(checkRest, { timeoutMs: patienceMs, description: "rest" }).catch(
      (error) => error,
    );
    // A wrong deletion says more than the rest that it has prevented.
    since = await judgeJournal();
    if (rest instanceof Error) throw rest;
    return rest;
  }

  /** Has each owner reconciled again, and returns the requests that this took. A refused child is read again. */
  async function reconcileAgain(cause) {
    operator.requests();
    await cause();
    const blocked = await converge();
    return operator
      .requests()
      .filter(({ method, path }) => method !== "GET" || !blocked.includes(path.split("/").at(-3)))
      .map(({ method, url }) => `${method} ${url}`);
  }

  async function touchOwners() {
    const { items } = await cluster.request("GET", `${pathOf("owner")}?labelSelector=${CONTROLLER}`);
    const patch = { metadata: { annotations: { touched: String(since) } } };
    for (const { metadata } of items)
      await cluster.request("PATCH", pathOf("owner", metadata.namespace, metadata.name), patch);
  }

  try {
    await Promise.all(tenants.map((tenant) => tenant.open()));
    await Promise.all(["owner", "map"].map((kind) => journal.follow(kind, pathOf(kind))));
    await operator.restart();
    for (const beats of rounds) {
      for (const { global, local } of beats) {
        const disturbing =
          global?.type === "toggleCRD" ? toggleCRD() : global && operator[global.type](global);
        await Promise.all([
          disturbing,
          sleep(BEAT_MS),
          ...tenants.map((tenant, index) => tenant.take(local[index])),
        ]);
      }
      operator.endFaults();
      await converge();
    }
    // A cache that is still catching up may cost a request, but only a few times.
    await waitFor(
      async () => expect(await reconcileAgain(touchOwners), "requests at rest").toEqual([]) && true,
      { timeoutMs: patienceMs, description: "silence" },
    );
    await operator.stop();
    expect(await reconcileAgain(() => operator.restart()), "requests after a restart").toEqual([]);
    return prunings;
  } finally {
    operator.endFaults();
    await operator.stop();
    journal.close();
    await proxy.stop();
    await cluster.uninstallCRD(ROUTES);
    for (const { namespace } of tenants)
      for (const kind of ["owner", "map"]) await cluster.request("DELETE", pathOf(kind, namespace));
  }
}
