// Small operators with one bug each. `has` says whether the bug is in.
import { randomBytes, randomUUID } from "node:crypto";

const FINALIZER = "example.com/bucket";
const secretly = () => randomBytes(12).toString("hex");
const beside = ({ metadata: { namespace, name } }, suffix) => ({ namespace, name: `${name}-${suffix}` });

async function createOnce(client, resource, object) {
  if (!(await client.get(resource, object))) await client.create(resource, object);
}

export const OPERATORS = [
  {
    bug: "a second object is skipped because the first exists",
    caughtAs: [/crash after create configmaps #1 by app/, /Secret is missing: NAMESPACE\/a-token/],
    define: (has) => ({
      async reconcile(app, { client }) {
        if (has && (await client.get("configmaps", beside(app, "config")))) return;
        await createOnce(client, "configmaps", { metadata: beside(app, "config") });
        await createOnce(client, "secrets", { metadata: beside(app, "token") });
      },
    }),
  },
  {
    bug: "a name is generated anew on each try",
    caughtAs: [
      /crash after create configmaps #1 by app/,
      /ConfigMap has 2 with a generated name .*, and should have 1/,
    ],
    define: (has) => ({
      async reconcile(app, { client, setStatus }) {
        if (app.status?.config) return;
        const metadata = beside(app, has ? secretly() : app.metadata.uid.slice(0, 13));
        await createOnce(client, "configmaps", { metadata });
        await setStatus({ config: metadata.name });
      },
    }),
  },
  {
    bug: "an outside resource is created before its ID is stored",
    caughtAs: [/crash after effect create the bucket #1 by app/, /outside has 2 with a generated name/],
    define: (has, cloud) => ({
      async reconcile({ metadata, status }, { effect, setStatus }) {
        if (status?.id) return;
        const tagged = has ? undefined : [...cloud].find(([, { tag }]) => tag === metadata.uid)?.[0];
        const id = tagged ?? randomUUID();
        if (!tagged) await effect("create the bucket", () => cloud.set(id, { tag: metadata.uid }));
        await setStatus({ id });
      },
    }),
  },
  {
    bug: "a finalizer is released before the clean-up",
    steps: [[{}], [null]],
    caughtAs: [
      /crash after patch apps.example.com #2 by app/,
      /At settled #2:\s+outside.a is "bucket", and should not exist/,
    ],
    define: (has, cloud) => ({
      async reconcile(app, { client, effect, resource }) {
        const { name, deletionTimestamp, finalizers } = app.metadata;
        const hold = (list) => client.patch(resource, app, { metadata: { finalizers: list } });
        if (deletionTimestamp) {
          if (has) await hold([]);
          await effect("delete the bucket", () => cloud.delete(name));
          if (!has) await hold([]);
        } else if (!finalizers) await hold([FINALIZER]);
        else if (!cloud.has(name)) await effect("create the bucket", () => cloud.set(name, "bucket"));
      },
    }),
  },
  {
    bug: "the status says Ready before the work, which is then skipped",
    caughtAs: [
      /crash after patch apps.example.com\/status #1 by app/,
      /outside.a is missing, and should be "migrated"/,
    ],
    define: (has, cloud) => ({
      async reconcile({ metadata, status }, { effect, setStatus }) {
        if (status?.phase === "Ready") return;
        if (has) await setStatus({ phase: "Ready" });
        await effect("migrate the schema", () => cloud.set(metadata.name, "migrated"));
        await setStatus({ phase: "Ready" });
      },
    }),
  },
  {
    bug: "the logic depends on seeing a middle state",
    steps: [
      [{ version: 1, running: true }],
      [
        { version: 2, running: false },
        { version: 2, running: true },
      ],
    ],
    caughtAs: [/down until settled #2/, /outside.a.version is 1, and should be 2/],
    define: (has, cloud) => ({
      // A machine takes its version as it starts, so an upgrade is a stop and a start.
      async reconcile({ metadata: { name }, spec }, { effect }) {
        const isOutdated = !has && cloud.get(name)?.version !== spec.version;
        if (cloud.has(name) && (!spec.running || isOutdated)) await effect("stop", () => cloud.delete(name));
        if (!cloud.has(name) && spec.running)
          await effect("start", () => cloud.set(name, { version: spec.version }));
      },
    }),
  },
  {
    bug: "a password is set outside before it is stored",
    caughtAs: [
      /crash after effect create the user #1 by app/,
      /outside.a should be the same as data.password of Secret/,
    ],
    define: (has, cloud) => ({
      async reconcile(app, { client, effect }) {
        const metadata = beside(app, "login");
        const stored = (await client.get("secrets", metadata))?.data.password;
        const password = stored ? atob(stored) : secretly();
        const store = () => createOnce(client, "secrets", { metadata, stringData: { password } });
        if (!has) await store();
        if (!cloud.has("a")) await effect("create the user", () => cloud.set("a", password));
        await store();
      },
    }),
  },
  {
    bug: "a key is generated at each start",
    caughtAs: [
      /restart after each settled/,
      /After a restart.*\s+data.key of Secret NAMESPACE\/a-key has another value/,
    ],
    define: (has) => ({
      owns: ["secrets"],
      onStart: secretly,
      async reconcile(app, { children, get, state }) {
        const { name } = beside(app, "key");
        const stored = has ? undefined : (await get("secrets", name))?.data.key;
        await children([
          { resource: "secrets", object: { metadata: { name }, data: { key: stored ?? btoa(state) } } },
        ]);
      },
    }),
  },
  {
    bug: "the clean-up is left to the deleted hook",
    steps: [[{}], [null]],
    caughtAs: [/down until settled #2/, /outside.a is "bucket", and should not exist/],
    define(has, cloud) {
      const remove = (_, { effect }) => effect("delete the bucket", () => void cloud.delete("a"));
      return {
        ...(has ? { deleted: remove } : { finalizer: FINALIZER, finalize: remove }),
        async reconcile(_, { effect }) {
          if (!cloud.has("a")) await effect("create the bucket", () => cloud.set("a", "bucket"));
        },
      };
    },
  },
  {
    bug: "a create is repeated, and fails for ever",
    caughtAs: [/crash after create configmaps #1 by app/, /is failing: .*already exists/],
    define: (has) => ({
      async reconcile(app, { client, setStatus }) {
        if (app.status?.created) return;
        await client[has ? "create" : "apply"]("configmaps", { metadata: beside(app, "config") });
        await setStatus({ created: true });
      },
    }),
  },
  {
    bug: "the name of an old cluster-scoped object is forgotten before its deletion",
    steps: [[{ role: "reader" }], [{ role: "writer" }]],
    caughtAs: [
      /crash after patch apps.example.com\/status #2 by app/,
      /ClusterRole NAMESPACE-reader should not exist/,
    ],
    define: (has) => ({
      async reconcile({ metadata, spec, status }, { client, setStatus }) {
        const roles = "clusterroles.rbac.authorization.k8s.io";
        const name = `${metadata.namespace}-${spec.role}`;
        await createOnce(client, roles, { metadata: { name } });
        if (has) await setStatus({ role: name });
        if (status?.role && status.role !== name) await client.delete(roles, { name: status.role });
        await setStatus({ role: name });
      },
    }),
  },
  {
    bug: "an error is taken to mean that nothing was written, and undoes the work",
    caughtAs: [/lost answer to create configmaps #1 by app/, /outside.a is missing/],
    define: (has, cloud) => ({
      async reconcile(app, { client, effect }) {
        const metadata = beside(app, "address");
        if (await client.get("configmaps", metadata)) return;
        await effect("reserve an address", () => cloud.set("a", "reserved"));
        await client.create("configmaps", { metadata }).catch(async (error) => {
          if (has) await effect("release the address", () => cloud.delete("a"));
          throw error;
        });
      },
    }),
  },
  {
    bug: "a Job is run again if it is not known to have been started",
    caughtAs: [
      /crash after create configmaps #1 by app/,
      /the operator created 2 configmaps, and should have created 1/,
    ],
    define: (has) => ({
      async reconcile(app, { client, setStatus }) {
        if (app.status?.started) return;
        const metadata = beside(app, "job");
        if (has && (await client.get("configmaps", metadata))) await client.delete("configmaps", metadata);
        await createOnce(client, "configmaps", { metadata });
        await setStatus({ started: true });
      },
    }),
  },
];
