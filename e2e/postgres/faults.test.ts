import { Secrets } from "oncrd/kinds";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import databaseController from "../../examples/postgres/controllers/database.js";
import { Databases, GROUP, Roles, Servers } from "../../examples/postgres/controllers/kinds.js";
import roleController from "../../examples/postgres/controllers/role.js";
import serverControllers from "../../examples/postgres/controllers/server.js";
import { ADMIN, startPostgres } from "./server.js";

const controllers = [...serverControllers, roleController, databaseController];

const cluster = await startCluster();
const postgres = await startPostgres(cluster);
afterAll(() => Promise.all([cluster.stop(), postgres.stop()]));
await cluster.installCRD([Servers, Roles, Databases]);

/** In PostgreSQL, the role and the database are named after the namespace. */
function objectsIn(namespace, rotateAfterDays = 30) {
  const custom = (kind, name, spec) => ({
    apiVersion: `${GROUP}/v1`,
    kind,
    metadata: { namespace, name },
    spec,
  });
  const managed = { server: "main", name: namespace, deletionPolicy: "Delete" };
  const labels = { [`${GROUP}/admin`]: "true" };
  const address = { host: "127.0.0.1", port: postgres.port, tls: false };
  return [
    { apiVersion: "v1", kind: "Secret", metadata: { namespace, name: "admin", labels }, stringData: ADMIN },
    custom("Server", "main", { ...address, adminSecret: "admin", checkEverySeconds: 86_400 }),
    custom("Role", "app", { ...managed, rotateAfterDays }),
    custom("Database", "app", { ...managed, owner: "app" }),
  ];
}

const passwordIn = async (namespace) =>
  atob((await cluster.get(Secrets, { namespace, name: "app-postgres" })).data.password);
const logIn = (username, password) => postgres.query("SELECT 1", [], { username, password }, username);

const outside = {
  // Each play has names of its own, and drops what it has made.
  reset() {},
  read: async () => ({
    roles: await postgres.query("SELECT rolname, rolcanlogin FROM pg_roles WHERE rolname LIKE 'play-%'"),
    databases: await postgres.query(
      "SELECT datname, datacl, pg_get_userbyid(datdba) FROM pg_database WHERE datname NOT IN ('postgres', 'template0', 'template1')",
    ),
  }),
};

test("the operator survives each fault while it creates, rotates and drops", {
  timeout: 600_000,
}, async () => {
  await cluster.tryFaults(
    { controllers, outside, resyncPeriodMs: 0 },
    async ({ namespace, settled, advance }) => {
      const objects = objectsIn(namespace, 1);
      await cluster.apply(objects);
      await settled();
      const first = await passwordIn(namespace);
      await logIn(namespace, first);

      await advance("49h");
      await logIn(namespace, await passwordIn(namespace));
      await expect(logIn(namespace, first)).rejects.toThrow("password authentication failed");

      await cluster.delete(objects);
    },
  );
});

test("a password is rotated after 30 days, and not before", async () => {
  const operator = await cluster.runManager({ controllers });
  onTestFinished(operator.stop);
  const namespace = "rotating";
  await cluster.apply([
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    ...objectsIn(namespace),
  ]);
  await operator.settled();
  const first = await passwordIn(namespace);

  await operator.advance("29d");
  expect(await passwordIn(namespace)).toBe(first);

  await operator.advance("2d");
  await logIn(namespace, await passwordIn(namespace));
  await expect(logIn(namespace, first)).rejects.toThrow("password authentication failed");
  await cluster.delete(objectsIn(namespace));
  await operator.settled();
});
