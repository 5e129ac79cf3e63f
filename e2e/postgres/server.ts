import { type ChildProcess, execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { Client } from "pg";
import { waitFor } from "../../src/testing/index.js";
import { reservePorts } from "../../src/testing/ports.js";
import { spawnTethered, temporaryFolder } from "../../src/testing/tether.js";

export const ADMIN = { username: "postgres", password: "admin-password-of-the-test" };

/** PostgreSQL refuses to run as root. */
const ACCOUNT = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : undefined;

function findPrograms() {
  const folder = process.env.PATH.split(delimiter).find((each) => existsSync(join(each, "initdb")));
  if (folder) return folder;
  throw new Error(
    "initdb is not on PATH. Install PostgreSQL 13 or later, and add its folder, such as /usr/lib/postgresql/15/bin.",
  );
}

/** A new PostgreSQL on loopback that logs every statement. For TLS it borrows the API server's certificate. */
export async function startPostgres(cluster) {
  const programs = findPrograms();
  const folder = temporaryFolder();
  const ports = await reservePorts();
  const [port] = ports.numbers;
  const [data, logFile] = ["data", "log"].map((name) => join(folder.path, name));
  const [ca, key] = ["crt", "key"].map((type) =>
    readFileSync(join(dirname(cluster.kubeconfig), `apiserver.${type}`), "utf8"),
  );
  function write(name, text) {
    const path = join(folder.path, name);
    writeFileSync(path, text, { mode: 0o600 });
    if (ACCOUNT) chownSync(path, ACCOUNT.uid, ACCOUNT.gid);
    return path;
  }
  if (ACCOUNT) chownSync(folder.path, ACCOUNT.uid, ACCOUNT.gid);

  const options = { ...ACCOUNT, cwd: folder.path };
  const login = [`--username=${ADMIN.username}`, `--pwfile=${write("password", ADMIN.password)}`];
  const flags = ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"];
  execFileSync(join(programs, "initdb"), [...flags, ...login, data], options);

  const settings = Object.entries({
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    fsync: "off",
    log_statement: "all",
    ssl: "on",
    ssl_cert_file: write("tls.crt", ca),
    ssl_key_file: write("tls.key", key),
  }).map(([name, value]) => `--${name}=${value}`);

  async function connect({ username, password } = ADMIN, database = "postgres") {
    const client = new Client({ host: "127.0.0.1", port, ssl: false, user: username, password, database });
    await client.on("error", () => {}).connect();
    return client;
  }
  async function query(text, values, ...login) {
    const client = await connect(...login);
    return (await client.query(text, values).finally(() => client.end())).rows;
  }

  let child: ChildProcess;
  async function start() {
    const output = openSync(logFile, "a");
    child = spawnTethered(join(programs, "postgres"), ["-D", data, ...settings], { ...options, output });
    closeSync(output);
    await waitFor(() => query("SELECT 1"), { description: "PostgreSQL to start" });
  }
  async function halt() {
    if (child.kill("SIGINT")) await once(child, "exit");
  }
  await start();

  return {
    port,
    ca,
    connect,
    query,
    log: () => readFileSync(logFile, "utf8"),
    async restart(whileDown) {
      await halt();
      await whileDown().finally(start);
    },
    async stop() {
      await halt();
      await Promise.all([folder.remove(), ports.release()]);
    },
  };
}
