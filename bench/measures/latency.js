import { setTimeout as sleep } from "node:timers/promises";
import { CRDS, crdOf, GROUP, seed } from "../fixtures.js";
import { digits } from "../results.js";
import { now } from "../stage.js";

/** How fast a CRD's arrival and departure are followed. */
export async function following({ stage, size, interleave, record }) {
  const { cluster } = stage;
  const plural = "visitors";
  const name = `${plural}.${GROUP}`;
  let onDeleted;
  const unwatch = await stage.watch(`${CRDS}?fieldSelector=metadata.name%3D${name}`, ({ type, at }) => {
    if (type === "DELETED") onDeleted(at);
  });
  await interleave(["oncrd", "floor"], async (contender) => {
    const process = stage.start(contender, { plural });
    await process.report("started");
    for (let cycle = 1; cycle <= size.cycles; cycle++) {
      // The server goes on working for a moment after each change of a CRD.
      await sleep(size.pauseMs);
      const postedAt = now();
      await cluster.request("POST", CRDS, crdOf(plural));
      record(
        "CRD's POST to `running`, ms",
        contender,
        (await process.report("running", cycle)).at - postedAt,
      );
      await sleep(size.pauseMs);
      const deleted = new Promise((resolve) => (onDeleted = resolve));
      await cluster.request("DELETE", `${CRDS}/${name}`);
      record(
        "CRD's DELETED event to `onStop`, ms",
        contender,
        (await process.report("stopped", cycle)).at - (await deleted),
      );
    }
  });
  unwatch();
}

/** Counted from the leader's SIGTERM, so it includes that replica's shutdown and the release itself. */
export async function handover({ stage, size, interleave, record }) {
  const job = { plural: await seed(stage.cluster, size.few), marks: [1] };
  const start = (id) => stage.start("oncrd", job, [`--leader-election-id=${id}`]);
  await interleave(["oncrd"], async (contender) => {
    const id = `bench-${Math.round(now())}`;
    const leader = start(id);
    await leader.report("reconciled");
    const standby = start(id);
    await standby.logged('"state":"standby"');
    await sleep(size.pauseMs);
    const signalledAt = now();
    void leader.stop("SIGTERM");
    record(
      "leader's SIGTERM to the standby's first reconcile, ms",
      contender,
      (await standby.report("reconciled")).at - signalledAt,
    );
  });
}

/** From an event's arrival at the benchmark's own watch to its reconcile, with and without a busy neighbour. */
export async function neighbour({ stage, size, interleave, record }) {
  const { cluster } = stage;
  const plural = await seed(cluster, size.many);
  const path = "/api/v1/namespaces/default/configmaps";
  const metadata = { name: "stamp", labels: { bench: "stamp" } };
  await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { serial: "0" } });
  const arrivals = new Map();
  const unwatch = await stage.watch(`${path}?labelSelector=bench%3Dstamp`, ({ object, at }) =>
    arrivals.set(object.data.serial, at),
  );
  let serial = 0;

  async function p99Until(process, end) {
    const first = serial + 1;
    let over = false;
    const ended = end.finally(() => (over = true));
    do {
      await cluster.request("PATCH", `${path}/stamp`, { data: { serial: String(++serial) } });
      await sleep(5);
    } while (!over);
    await Promise.all([ended, sleep(size.pauseMs)]);
    // Changes that came close together are reconciled once, by the call for the last of them.
    const stamps = process.reports.filter(({ event }) => event === "stamp");
    const delays = [];
    for (let each = first; each <= serial; each++) {
      delays.push(stamps.find((stamp) => Number(stamp.serial) >= each).at - arrivals.get(String(each)));
    }
    return delays.sort((a, b) => a - b)[Math.ceil(delays.length * 0.99) - 1];
  }

  await interleave(["oncrd"], async (contender) => {
    const process = stage.start(contender, { plural, work: "stamp", marks: [size.many] });
    await process.report("stamp");
    record("event to reconcile, p99, ms", contender, await p99Until(process, sleep(size.settleMs)));
    process.child.kill("SIGUSR2");
    record(
      `the same while a neighbour starts on ${digits(size.many)} objects, ms`,
      contender,
      await p99Until(process, process.report("reconciled")),
    );
  });
  unwatch();
}
