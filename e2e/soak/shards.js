// The scenario `shards`. The measured replica leads throughout, and the others come and go.
import assert from "node:assert/strict";
import { Writable } from "node:stream";
import { Manager } from "oncrd";
import { waitFor } from "oncrd/testing";
import { controllersOf, ELECTION } from "./controllers.js";
import { forEachOf, named, pathOf, put, rowOf, standInCRD } from "./objects.js";
import { STEP_TIMEOUT_MS, startSubject } from "./subject.js";

const SITES = standInCRD("sites.shards.example.com");
const NOTES = standInCRD("notes.shards.example.com");
const ROUTES = standInCRD("routes.shards.example.com");
const pagesOf = (site) => `/api/v1/namespaces/default/configmaps?labelSelector=soak%3Dpage,site%3D${site}`;
const LEASES = `/apis/coordination.k8s.io/v1/namespaces/default/leases?labelSelector=oncrd.dev/replica-of%3D${ELECTION.leaderElectionId}`;

/** Each returns a function that ends its replica. One that is to be killed needs a process. */
const REPLICAS = {
  leaving({ kubeconfig }) {
    const stop = new AbortController();
    const running = new Manager({
      ...ELECTION,
      kubeconfig,
      controllers: controllersOf.shards({ tally() {} }).filter(({ sharded }) => sharded),
      healthProbeBindAddress: "0",
      logStream: new Writable({ write: (_line, _encoding, done) => done() }),
    }).run(stop.signal);
    return () => {
      stop.abort();
      return running;
    };
  },
  killed: ({ kubeconfig }) => startSubject("shards", kubeconfig).kill,
};

/** `entries`: the least and the most that the notes' histories have from the baseline on. */
async function checkHistories(subject, { notes, entries: [least, most] }) {
  const queries = named("note", notes).map((name) => ({ controller: "notes", namespace: "default", name }));
  const objects = await subject.call("explain", queries);
  const [passing, failing] = objects;
  assert.deepEqual(passing.filtered[0].fields, ["metadata.labels.round"]);
  assert.ok(failing.reconciles.some(({ error }) => error === "note-1 fails"));
  const { length } = objects.flatMap(({ reconciles, filtered = [] }) => [...reconciles, ...filtered]);
  assert.ok(least <= length && length <= most, `the histories have ${length} entries`);
}

export const shards = {
  // Only the Manager's limit keeps 500 histories of 10 reconciles below 4,000.
  full: { rounds: 100, baseline: 30, sites: 6, notes: 500, entries: [1900, 4000], killEvery: 25 },
  short: { rounds: 5, baseline: 2, sites: 2, notes: 10, entries: [30, 103] },
  title: ({ rounds }) =>
    `replicas join and leave ${rounds} times, while children and failing objects come and go`,

  async prepare(cluster, { notes }) {
    await Promise.all([SITES, NOTES].map((crd) => cluster.installCRD(crd)));
    await forEachOf(named("note", notes), (name, index) =>
      put(cluster, NOTES, name, { fails: index % 2 === 1 }),
    );
  },

  async round({ cluster, subject, size, round }) {
    const lasting = named("site", size.sites);
    const [passingSites, passingNotes] = [
      named(`site-${round}-passing`, 2),
      named(`note-${round}-passing`, 5),
    ];
    const until = (description, path, names) =>
      waitFor(
        async () => {
          const { items } = await cluster.request("GET", path);
          assert.deepEqual(items.map(({ metadata }) => metadata.name).sort(), names.toSorted());
          return true;
        },
        { description, timeoutMs: STEP_TIMEOUT_MS },
      );
    const childrenOf = (sites) => sites.map((name) => `${name}-of-${round}`);
    const notesAre = (seen, more) => {
      const { total, failing, queued } = rowOf(seen, "notes")?.objects ?? {};
      return total === size.notes + more && failing === size.notes / 2 + more && queued === 0;
    };

    const before = await subject.until("the lasting replica to lead", (seen) => notesAre(seen, 0));
    const joining = round % 2 === 0 ? ["leaving", "leaving"] : ["leaving"];
    if (size.killEvery && round % size.killEvery === 0) joining.push("killed");
    const ends = joining.map((how) => REPLICAS[how](cluster));
    try {
      await Promise.all([
        cluster.installCRD(ROUTES),
        forEachOf(lasting, (name) => put(cluster, SITES, name, { round, site: "lasting" })),
        forEachOf(passingNotes, (name) => put(cluster, NOTES, name, { fails: true })),
      ]);
      await subject.until(
        "the others to get their shards, and the new notes to fail",
        (seen) =>
          seen.shards.held <= Math.ceil(seen.shards.total / (joining.length + 1)) &&
          notesAre(seen, passingNotes.length),
      );
      await forEachOf(passingSites, (name) => put(cluster, SITES, name, { round, site: "passing" }));
      await until("each site to have a route", pathOf(ROUTES), childrenOf([...lasting, ...passingSites]));
      await until("the routes to replace the pages", pagesOf("lasting"), []);
      const metadata = { labels: { round: `${round}` } };
      await forEachOf(["note-0", ...passingNotes], (name) =>
        cluster.request("PATCH", pathOf(NOTES, name), { metadata }),
      );
      await subject.until(
        "the changes of labels to be filtered",
        ({ tallies }) => tallies.filtered === (before.tallies.filtered ?? 0) + passingNotes.length + 1,
      );
      await forEachOf(passingSites, (name) => cluster.request("DELETE", pathOf(SITES, name)));
      await forEachOf(passingNotes, (name) => cluster.request("DELETE", pathOf(NOTES, name)));
    } finally {
      await Promise.all([cluster.uninstallCRD(ROUTES.metadata.name), ...ends.map((end) => end())]);
    }

    await subject.until(
      "the lasting replica to have all shards, in its first runs",
      (seen) =>
        seen.shards.replicas === 1 &&
        rowOf(seen, "sites").objects?.total === lasting.length &&
        seen.controllers.every(({ starts }) => starts === 1) &&
        notesAre(seen, 0),
    );
    await until("the others' Leases to go", LEASES, []);
    await until("each site to have a page again", pagesOf("lasting"), childrenOf(lasting));
    // A replica may hear that the routes have gone before it hears that a site has, and no garbage collector runs here.
    await cluster.request("DELETE", pagesOf("passing"));
    if (round >= size.baseline) await checkHistories(subject, size);
  },
};
