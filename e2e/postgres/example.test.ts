import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Secrets } from "oncrd/kinds";
import { type Cluster, type RunningManager, startCluster, waitFor } from "oncrd/testing";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import databaseController from "../../examples/postgres/controllers/database.js";
import { Databases, GROUP, Roles, Servers } from "../../examples/postgres/controllers/kinds.js";
import roleController from "../../examples/postgres/controllers/role.js";
import serverControllers from "../../examples/postgres/controllers/server.js";
import { PodMonitors } from "../../examples/postgres/types/index.js";
import { ROOT, runCli, startCli } from "../support/cli.js";
import { REAL_CRDS, realCRD } from "../support/crds.js";
import { type FaultProxy, faults, startProxy } from "../support/proxy.js";
import { ADMIN, startPostgres } from "./server.js";

const EXAMPLE = join(ROOT, "examples/postgres");
const read = (file) => readFileSync(join(EXAMPLE, file), "utf8");
const controllers = [...serverControllers, roleController, databaseController];
const DELETE = { deletionPolicy: "Delete" };
const PAUSED = `${GROUP}/paused`;
const GENERATED_AT = `${GROUP}/generated-at`;

let cluster: Cluster;
let postgres: Awaited<ReturnType<typeof startPostgres>>;
let proxy: FaultProxy;
let operator: RunningManager;
let kubeconfig: string;
let namespace: string;
let tests = 0;
/** Every password that a test has seen, and every line that an operator has logged. */
const passwords = new Set([ADMIN.password]);
const logs = [];

async function startOperator() {
  operator = await cluster.runManager({ controllers, kubeconfig });
  logs.push(operator.logs);
}

// The operator has only the rights that `oncrd rbac` prints, and the proxy sees each refusal.
beforeAll(async () => {
  const apiServerArgs = ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"];
  cluster = await startCluster({ controllerManager: true, apiServerArgs });
  postgres = await startPostgres(cluster);
  proxy = await startProxy(cluster);
  await cluster.installCRD([Servers, Roles, Databases]);
  const { stdout } = await runCli(["rbac", "controllers"], { cwd: EXAMPLE, cleanUp() {} });
  kubeconfig = proxy.reroute(await cluster.kubeconfigFor({ rules: parse(stdout).rules }));
  await startOperator();
});
afterAll(async () => {
  await cluster?.stop();
  await Promise.all([proxy?.stop(), postgres?.stop()]);
});

afterEach(async () => {
  expect(proxy.matching(({ status }) => status === 403).map(({ url }) => url)).toEqual([]);
  const paths = ["servers", "roles", "databases"].map((plural) => `/apis/${GROUP}/v1/${plural}`);
  const lists = await Promise.all([...paths, "/api/v1/events"].map((path) => cluster.request("GET", path)));
  const shown = JSON.stringify([logs, lists, postgres.log()]);
  expect([...passwords].filter((each) => shown.includes(each) || shown.includes(btoa(each)))).toEqual([]);
});

const settled = () => operator.settled({ dueWithinMs: 500 });
const custom = (kind, name, spec) => ({
  apiVersion: `${GROUP}/v1`,
  kind,
  metadata: { namespace, name },
  spec,
});
const secret = (name, stringData, labels) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace, name, labels },
  stringData,
});
const admin = (more) => secret("admin", { ...ADMIN, ...more }, { [`${GROUP}/admin`]: "true" });
const server = (spec, name = "main") =>
  custom("Server", name, {
    host: "127.0.0.1",
    port: postgres.port,
    tls: false,
    adminSecret: "admin",
    ...spec,
  });
// In PostgreSQL, a test's role and database are named after its namespace.
const role = (spec, name = "app") => custom("Role", name, { server: "main", name: namespace, ...spec });
const database = (spec, name = "app") =>
  custom("Database", name, { server: "main", name: namespace, owner: "app", ...spec });

async function newNamespace() {
  namespace = `test-${++tests}`;
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
}
async function apply(...objects) {
  await cluster.apply(objects);
  await settled();
}
async function remove(...objects) {
  await cluster.delete(objects);
  await settled();
}
/** A new namespace with a Server, and a Role and a Database that both have `spec`. */
async function setUp(spec, serverSpec) {
  await newNamespace();
  await apply(admin(), server(serverSpec), role(spec), database(spec));
  expect(await reasonsOf(server(), role(), database())).toEqual(["Reconciled", "Reconciled", "Reconciled"]);
}
async function annotate({ kind, metadata }, key, value) {
  const base = kind === "Secret" ? "/api/v1" : `/apis/${GROUP}/v1`;
  const path = `${base}/namespaces/${namespace}/${kind.toLowerCase()}s/${metadata.name}`;
  await cluster.request("PATCH", path, { metadata: { annotations: { [key]: value } } });
}
async function reasonOf(object) {
  const found = await cluster.get(object);
  return found ? found.status?.conditions[0].reason : "gone";
}
const reasonsOf = (...objects) => Promise.all(objects.map(reasonOf));

async function credentials(name = "app") {
  const { data } = await cluster.get(Secrets, { namespace, name: `${name}-postgres` });
  const entries = Object.entries(data).map(([key, value]) => [key, Buffer.from(value, "base64").toString()]);
  const found = Object.fromEntries(entries);
  passwords.add(found.password);
  return found;
}
const WRONG_PASSWORD = "28P01";
/** Whom PostgreSQL lets in, or the code of its refusal. */
const logIn = (login, name = namespace) =>
  postgres.query("SELECT current_user", [], login, name).then(
    ([row]) => row.current_user,
    ({ code }) => code,
  );
const roleRow = async (name = namespace) =>
  (await postgres.query("SELECT * FROM pg_authid WHERE rolname = $1", [name]))[0];
const ownerOf = async (name = namespace) =>
  (
    await postgres.query("SELECT pg_get_userbyid(datdba) AS owner FROM pg_database WHERE datname = $1", [
      name,
    ])
  )[0]?.owner;
const drafts = () => postgres.query("SELECT datname FROM pg_database WHERE datname LIKE $1", [`${GROUP}/%`]);

test("its types are what oncrd types writes for its CRDs", async () => {
  expect(read("types/index.ts")).toBe((await runCli(["types", "crds"], { cwd: EXAMPLE })).stdout);
});

test("its sample gives a login to a database that other roles cannot enter", async () => {
  await newNamespace();
  const sample = read("sample.yaml").replace("54320", postgres.port).replace("change-me", ADMIN.password);
  const objects = parseAllDocuments(sample).map((document) => document.toJS());
  await apply(...objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })), role());
  const login = await credentials("shop");
  expect(login).toMatchObject({ host: "127.0.0.1", port: `${postgres.port}` });
  expect(await logIn(login, "shop")).toBe("shop");
  expect(await ownerOf("shop")).toBe("shop");
  expect(await logIn(await credentials(), "shop")).toBe("42501");
});

describe("references", () => {
  test("objects that are made in the wrong order wait, and say for what", async () => {
    await newNamespace();
    await apply(database(), role());
    expect(await reasonsOf(role(), database())).toEqual(["ReferenceNotFound", "ReferenceNotFound"]);
    await apply(server(), secret("admin", ADMIN));
    expect(await reasonsOf(server(), role())).toEqual(["NoCredentials", "ReferenceNotReady"]);
    await apply(admin({ password: "a-wrong-password" }));
    passwords.add("a-wrong-password");
    expect(await reasonOf(server())).toBe("CannotConnect");
    await apply(admin());
    expect(await logIn(await credentials())).toBe(namespace);
  });

  test("a Database refuses an owner on another Server", async () => {
    await newNamespace();
    await apply(admin(), server(), server({}, "other"), role({ server: "other" }), database());
    expect(await reasonOf(database())).toBe("WrongServer");
    expect(await ownerOf()).toBeUndefined();
  });

  test("TLS is the default, and the server's certificate is checked", async () => {
    await newNamespace();
    await apply(admin(), server({ tls: undefined }));
    expect(await reasonOf(server())).toBe("CannotConnect");
    await apply(admin({ "ca.crt": postgres.ca }));
    expect(await reasonOf(server())).toBe("Reconciled");
  });
});

describe("the password", () => {
  test("is generated once, through edits, a late watch and a restart", async () => {
    await newNamespace();
    await apply(admin(), server());
    const lag = proxy.interrupt(
      ({ watch, path }) => watch && path.endsWith("/secrets"),
      faults.holdResponse(),
    );
    onTestFinished(lag.remove);
    await cluster.waitForCondition(await cluster.apply(role()), "Ready");
    const first = await credentials();
    await cluster.apply(role({ connectionLimit: 5 }));
    await expect.poll(roleRow).toMatchObject({ rolconnlimit: 5 });
    lag.remove();
    await operator.stop();
    await startOperator();
    await settled();
    expect(await credentials()).toEqual(first);
    expect(await logIn(first, "postgres")).toBe(namespace);
  });

  test.for([
    [
      "stays for good without rotateAfterDays",
      undefined,
      () => annotate(secret("app-postgres"), GENERATED_AT, "2000-01-01T00:00:00Z"),
      false,
    ],
    [
      "is rotated when its date is removed",
      undefined,
      () => annotate(secret("app-postgres"), GENERATED_AT, null),
      true,
    ],
    ["is rotated when its Secret is deleted", undefined, () => cluster.delete(secret("app-postgres")), true],
  ])("%s", async ([, rotateAfterDays, change, rotates]) => {
    await newNamespace();
    await apply(admin(), server(), role({ rotateAfterDays }));
    const old = await credentials();
    await change();
    await settled();
    expect(await logIn(await credentials(), "postgres")).toBe(namespace);
    expect(await logIn(old, "postgres")).toBe(rotates ? WRONG_PASSWORD : namespace);
  });

  test("reaches PostgreSQL after a crash that came just after the Secret was written", async () => {
    await setUp();
    const old = await credentials();
    await operator.stop();
    await annotate(secret("app-postgres"), GENERATED_AT, null);
    const isTheWrite = ({ method, path, query }) =>
      method === "PATCH" && path.endsWith(`${namespace}/secrets/app-postgres`) && !query.has("dryRun");
    const held = proxy.inject(isTheWrite, faults.holdResponse());
    const cli = startCli(["run", "controllers", "--ignore-leader"], { kubeconfig, cwd: EXAMPLE });
    logs.push(cli.logs);
    await waitFor(async () => (await credentials()).password !== old.password);
    await cli.kill();
    held.remove();
    const rotated = await credentials();
    const before = await logIn(rotated);

    await startOperator();
    await settled();
    expect(before).toBe(WRONG_PASSWORD);
    expect(await credentials()).toEqual(rotated);
    expect([await logIn(rotated), await logIn(old)]).toEqual([namespace, WRONG_PASSWORD]);
  });

  test("is not taken from someone else's Secret", async () => {
    await newNamespace();
    await cluster.apply([admin(), server(), secret("app-postgres", { password: "of-a-stranger" }), role()]);
    await cluster.waitForCondition(role(), "Ready", { status: "False", reason: "ChildFailed" });
    expect(await credentials()).toEqual({ password: "of-a-stranger" });
    expect(await roleRow()).toMatchObject({ rolcanlogin: false, rolpassword: null });
    await remove(role());
  });
});

describe("drift", () => {
  test("is repaired with no event from the cluster, also after PostgreSQL was down", async () => {
    await setUp({}, { checkEverySeconds: 1 });
    onTestFinished(() => apply(server()));
    const [login, row] = [await credentials(), await roleRow()];
    await postgres.restart(() => expect.poll(() => reasonOf(server())).toBe("CannotConnect"));
    await postgres.query(`ALTER DATABASE "${namespace}" OWNER TO postgres;
      ALTER ROLE "${namespace}" NOLOGIN SUPERUSER CREATEDB CREATEROLE REPLICATION BYPASSRLS
      CONNECTION LIMIT 0 PASSWORD NULL VALID UNTIL '2001-01-01'`);
    await expect.poll(roleRow).toEqual(row);
    await expect.poll(ownerOf).toBe(namespace);

    await postgres.query(`DROP DATABASE "${namespace}" WITH (FORCE)`);
    await expect.poll(() => logIn(login)).toBe(namespace);
  });

  test("a role that was dropped comes back with its password", async () => {
    await newNamespace();
    await apply(admin(), server(), role());
    const login = await credentials();
    await postgres.query(`DROP ROLE "${namespace}"`);
    await apply(role({ connectionLimit: 5 }));
    expect(await logIn(login, "postgres")).toBe(namespace);
  });

  test.for(["made", "deleted"])("a database that a crash left half made is %s", async (outcome) => {
    await newNamespace();
    await apply(admin(), server(), database(DELETE));
    await postgres.query(`CREATE DATABASE "${GROUP}/${(await cluster.get(database())).metadata.uid}"`);
    expect(await drafts()).toHaveLength(1);
    await (outcome === "made" ? apply(role()) : remove(database()));
    expect(await ownerOf()).toBe(outcome === "made" ? namespace : undefined);
    expect(await drafts()).toEqual([]);
  });
});

describe("names", () => {
  test.for([`x"; DROP ROLE shop; --`, `O'Neil\\ $1\n%s`, `${"é".repeat(31)}x`])(
    "%j stays text",
    async (name) => {
      await setUp({ name, ...DELETE });
      expect(await logIn(await credentials(), name)).toBe(name);
      expect(await ownerOf(name)).toBe(name);
      await remove(role(), database());
      expect([await roleRow(name), await ownerOf(name)]).toEqual([undefined, undefined]);
    },
  );

  test("the API server refuses what PostgreSQL would cut short, and a rename or a move", async () => {
    await setUp();
    for (const kind of [role, database]) {
      await expect(cluster.apply(kind({ name: "é".repeat(32) }, "new"))).rejects.toThrow("at most 63 bytes");
      await expect(cluster.apply(kind({ name: "postgres\0x" }, "new"))).rejects.toThrow("spec.name");
      await expect(cluster.apply(kind({ name: "other" }))).rejects.toThrow("cannot be changed");
      await expect(cluster.apply(kind({ server: "other" }))).rejects.toThrow("cannot be changed");
    }
  });

  test.for([
    ["PostgreSQL's own", () => "postgres"],
    ["another object's", () => namespace],
  ])("%s role and database are neither altered nor dropped", async ([, nameOf]) => {
    await setUp();
    const name = nameOf();
    const state = async () => [await roleRow(name), await ownerOf(name)];
    const before = await state();
    const second = [
      role({ name, connectionLimit: 1, ...DELETE }, "second"),
      database({ name, owner: "other", ...DELETE }, "second"),
    ];
    const third = database({ name: `${namespace}-third`, owner: "second" }, "third");
    await apply(role({ name: `${namespace}-other` }, "other"), ...second, third);
    expect(await reasonsOf(...second, third)).toEqual(["NameTaken", "NameTaken", "ReferenceNotReady"]);
    expect(await cluster.get(secret("second-postgres"))).toBeUndefined();
    await remove(...second, third);
    expect(await reasonsOf(...second)).toEqual(["gone", "gone"]);
    expect(await state()).toEqual(before);
  });

  test("of two objects that ask for one name at once, one gets it", async () => {
    await newNamespace();
    const pairs = [role, database].map((kind) =>
      ["one", "two"].map((name) => kind({ name: `${namespace}-both` }, name)),
    );
    await apply(server(), role(), ...pairs.flat());
    await apply(admin());
    for (const pair of pairs) expect((await reasonsOf(...pair)).sort()).toEqual(["NameTaken", "Reconciled"]);
    expect(await drafts()).toEqual([]);
  });
});

describe("deletion", () => {
  test("by default retains the role, its Secret and the database, which a comment hands to new objects", async () => {
    await setUp();
    const login = await credentials();
    await remove(role(), database());
    expect(await reasonsOf(role(), database())).toEqual(["gone", "gone"]);
    expect((await cluster.get(secret("app-postgres"))).metadata.ownerReferences).toBeUndefined();
    expect(await logIn(login)).toBe(namespace);

    await apply(role(), database());
    expect(await reasonOf(role())).toBe("NameTaken");
    for (const object of [role(), database()]) {
      const { uid } = (await cluster.get(object)).metadata;
      await postgres.query(`COMMENT ON ${object.kind} "${namespace}" IS '${GROUP}/${uid}'`);
    }
    await apply(role(DELETE), database(DELETE));
    expect(await reasonsOf(role(), database())).toEqual(["Reconciled", "Reconciled"]);
    expect(await credentials()).toEqual(login);

    await remove(role(), database());
    expect([await roleRow(), await ownerOf()]).toEqual([undefined, undefined]);
    await expect.poll(() => cluster.get(secret("app-postgres"))).toBeUndefined();
  });

  test("goes from Database to Role to Server to Secret, and ends open sessions", async () => {
    await setUp(DELETE);
    const session = await postgres.connect(await credentials(), namespace);
    onTestFinished(() => session.end());
    await remove(admin(), server(), role());
    expect(await reasonsOf(server(), role())).toEqual(["InUse", "InUse"]);
    expect(await ownerOf()).toBe(namespace);
    await remove(database());
    expect(await reasonsOf(admin(), server(), role(), database())).toEqual(["gone", "gone", "gone", "gone"]);
    expect([await roleRow(), await ownerOf()]).toEqual([undefined, undefined]);
  });

  test("of a namespace ends, and drops what it should", async () => {
    await setUp(DELETE);
    const whole = { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } };
    // The worst order: all are deleted before the operator sees any of it.
    await operator.stop();
    await cluster.delete(whole);
    for (const each of [admin(), server(), role(), database()])
      await waitFor(async () => (await cluster.get(each)).metadata.deletionTimestamp);
    await startOperator();
    await expect.poll(() => cluster.get(whole)).toBeUndefined();
    expect([await roleRow(), await ownerOf()]).toEqual([undefined, undefined]);
  });

  test("ends, and drops nothing, if the Server is gone for good", async () => {
    await setUp(DELETE);
    await remove(server());
    const path = `/apis/${GROUP}/v1/namespaces/${namespace}/servers/main`;
    await cluster.request("PATCH", path, { metadata: { finalizers: null } });
    await remove(role(), database());
    expect(await reasonsOf(role(), database())).toEqual(["gone", "gone"]);
    expect(await ownerOf()).toBe(namespace);
  });

  test("waits while the Server refuses, until the policy is Retain", async () => {
    await setUp();
    await apply(database(DELETE), admin({ password: "a-wrong-password" }));
    await remove(database());
    expect(await reasonOf(database())).toBe("CannotConnect");
    await apply(database());
    expect(await reasonOf(database())).toBe("gone");
    expect(await ownerOf()).toBe(namespace);
  });

  test("of a role waits while it owns a retained database, until the policy is Retain", async () => {
    await setUp();
    await apply(role(DELETE));
    await remove(role(), database());
    expect(await reasonsOf(role(), database())).toEqual(["InUse", "gone"]);
    expect(await ownerOf()).toBe(namespace);
    await apply(role());
    expect(await reasonOf(role())).toBe("gone");
  });
});

describe("a pause", () => {
  const pause = async (objects, value) => {
    for (const each of objects) await annotate(each, PAUSED, value);
    await settled();
  };

  test.for([
    ["the objects", () => [role(), database()]],
    ["their Server", () => [server()]],
  ])("of %s holds back changes and deletions", async ([, objectsOf]) => {
    await setUp(DELETE);
    const objects = objectsOf();
    await pause(objects, "true");
    expect(await reasonsOf(...objects)).toEqual(objects.map(() => "Paused"));
    await apply(role({ ...DELETE, connectionLimit: 5 }));
    await remove(database());
    expect(await reasonOf(database())).toBe("Paused");
    expect([(await roleRow()).rolconnlimit, await ownerOf()]).toEqual([-1, namespace]);
    await pause(objects, null);
    expect([(await roleRow()).rolconnlimit, await ownerOf()]).toEqual([5, undefined]);
  });
});

test.for([
  ["stand-in", () => read("crds/podmonitors.yaml")],
  ...(REAL_CRDS
    ? [["real", () => realCRD("prometheus-operator/monitoring.coreos.com_podmonitors.yaml")]]
    : []),
])("a PodMonitor is made once the %s CRD is there", async ([, crd]) => {
  await setUp({}, { exporter: { podLabels: { app: "exporter" }, port: "metrics" } });
  const monitor = () => cluster.get(PodMonitors, { namespace, name: "main" });
  onTestFinished(() => cluster.uninstallCRD(PodMonitors));
  await cluster.installCRD(crd());
  await settled();
  expect((await monitor()).spec).toEqual({
    selector: { matchLabels: { app: "exporter" } },
    podMetricsEndpoints: [{ port: "metrics" }],
  });
  expect(await reasonOf(server())).toBe("Reconciled");
  await apply(server());
  expect(await monitor()).toBeUndefined();
});

// Last, as it ends the objects of all other tests. So none may leave an object whose deletion would wait.
test("deleting the three CRDs at once ends, and drops what it should", async () => {
  await setUp(DELETE);
  await Promise.all([Servers, Roles, Databases].map((kind) => cluster.uninstallCRD(kind)));
  expect([await roleRow(), await ownerOf()]).toEqual([undefined, undefined]);
  await remove(admin());
  expect(await cluster.get(admin())).toBeUndefined();
  await cluster.installCRD([Servers, Roles, Databases]);
});
