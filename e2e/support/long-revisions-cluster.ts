import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Cluster, waitFor } from "../../src/testing/index.js";
import { reservePorts } from "../../src/testing/ports.js";
import { findProgram } from "../../src/testing/programs.js";
import { spawnTethered, temporaryFolder } from "../../src/testing/tether.js";
import { startClusterThrough } from "./etcd-stand-in.js";

/** Of two flags of one name, etcd takes the last. */
const ON_SEED = 'exec ./real-etcd "$@" --data-dir=seed';

/** A real cluster that counts its resourceVersions on from `first`. */
export async function startClusterAt(first: bigint): Promise<Cluster> {
  const folder = temporaryFolder();
  const seed = join(folder.path, "seed");
  await storeOneKey(seed);
  // etcd has no flag for this, but it goes on from the highest revision in its database.
  const database = join(seed, "member/snap/db");
  writeFileSync(
    database,
    readFileSync(database, "latin1").replaceAll(keyOf(2n), () => keyOf(first)),
    "latin1",
  );
  const cluster = await startClusterThrough(ON_SEED, folder.path);
  return { ...cluster, stop: () => cluster.stop().finally(folder.remove) };
}

/** How etcd's database names a change: its revision, "_", and its place in the transaction. */
function keyOf(revision: bigint): string {
  const key = Buffer.alloc(17);
  key.writeBigInt64BE(revision);
  key.write("_", 8);
  return key.toString("latin1");
}

/** Leaves a data directory with one change, of revision 2. */
async function storeOneKey(dataDirectory: string): Promise<void> {
  const ports = await reservePorts();
  const [client, peer] = ports.numbers.map((port) => `http://127.0.0.1:${port}`);
  const args = [
    `--data-dir=${dataDirectory}`,
    `--listen-client-urls=${client}`,
    `--advertise-client-urls=${client}`,
    `--listen-peer-urls=${peer}`,
  ];
  const etcd = spawnTethered(await findProgram("etcd"), args, { output: "ignore" });
  const ended = once(etcd, "exit");
  const call = async (verb) =>
    (await fetch(`${client}/v3/kv/${verb}`, { method: "POST", body: JSON.stringify({ key: btoa("seed") }) }))
      .ok;
  try {
    await waitFor(() => call("range"), { timeoutMs: 100_000, description: "etcd to answer" });
    await call("put");
  } finally {
    // It writes its database as it stops.
    etcd.kill("SIGTERM");
    await ended;
    await ports.release();
  }
}
