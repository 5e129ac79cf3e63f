// The least that Node can do: https, JSON.parse and a Map, with no recovery from most errors.
import { readFileSync } from "node:fs";
import https from "node:https";
import { answerSignals, CHILD_APIS, count, GROUP, job, newStatus, pool, report } from "./job.js";

const account = "/var/run/secrets/kubernetes.io/serviceaccount";
const server = {
  host: process.env.KUBERNETES_SERVICE_HOST,
  port: process.env.KUBERNETES_SERVICE_PORT,
  agent: new https.Agent({ keepAlive: true, ca: readFileSync(`${account}/ca.crt`) }),
  headers: {
    authorization: `Bearer ${readFileSync(`${account}/token`)}`,
    "content-type": "application/merge-patch+json",
  },
};

function send(path, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const request = https.request({ ...server, path, ...options }, (response) =>
      resolve(response.setEncoding("utf8")),
    );
    request.on("error", reject).end(body);
  });
}

async function call(path, options) {
  const response = await send(path, options);
  let text = "";
  response.on("data", (chunk) => (text += chunk));
  await new Promise((resolve) => response.on("end", resolve));
  if (response.statusCode > 201) throw new Error(`${path}: ${response.statusCode}`);
  return JSON.parse(text);
}

/** `path` ends in a query. */
async function watch(path, resourceVersion, onEvent, signal) {
  const response = await send(`${path}&watch=1&resourceVersion=${resourceVersion}`, { signal });
  if (response.statusCode === 429) {
    response.resume();
    await new Promise((resolve) => setTimeout(resolve, 10));
    return watch(path, resourceVersion, onEvent, signal);
  }
  let rest = "";
  response.on("error", () => {});
  // The server drops a watcher that lags. To go on without its events would flatter the floor.
  if (job.work === "children") response.on("end", () => watch(path, resourceVersion, onEvent, signal));
  response.on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const event = JSON.parse(line);
      resourceVersion = event.object?.metadata.resourceVersion;
      onEvent(event);
    }
  });
}

function trimmed(object) {
  const { managedFields: _, ...metadata } = object.metadata;
  object.metadata = metadata;
  return object;
}

/** Resolves with the revision to watch from. */
async function list(path, onObject, signal) {
  let page;
  do {
    page = await call(`${path}&limit=500&continue=${encodeURIComponent(page?.metadata.continue ?? "")}`, {
      signal,
    });
    for (const object of page.items) onObject(trimmed(object));
  } while (page.metadata.continue);
  return page.metadata.resourceVersion;
}

function patchStatus({ metadata: { namespace, name } }, status) {
  const path = `/apis/${GROUP}/v1/namespaces/${namespace}/${job.plural}/${name}/status`;
  return call(path, { method: "PATCH", body: JSON.stringify({ status }) });
}

const write = pool(async (object) => {
  await patchStatus(object, newStatus());
  count(object);
});

const OBJECTS = `/apis/${GROUP}/v1/${job.plural}?`;

async function follow(signal) {
  const objects = new Map();
  const store = (object) => objects.set(`${object.metadata.namespace}/${object.metadata.name}`, object);
  const resourceVersion = await list(OBJECTS, store, signal);
  report("running");
  for (const object of objects.values()) (job.work === "write" ? write : count)(object);
  const onEvent = ({ type, object }) => {
    if (type !== "ADDED" && type !== "MODIFIED") return;
    store(trimmed(object));
    if (job.work !== "write") count(object);
  };
  await watch(OBJECTS, resourceVersion, onEvent, signal);
}

async function keepChildren(signal) {
  const { operatorOn, SELECTOR } = await import("./by-hash.js");
  const headers = { ...server.headers, "content-type": "application/apply-patch+yaml" };
  async function apply(plural, child) {
    const { namespace, name } = child.metadata;
    const path = `${CHILD_APIS[plural]}/namespaces/${namespace}/${plural}/${name}?fieldManager=bench&force=true`;
    return trimmed(await call(path, { method: "PATCH", headers, body: JSON.stringify(child) }));
  }
  async function inform(path, onObject) {
    const onEvent = ({ type, object }) => {
      if (type === "ERROR") throw new Error(`${path}: ${object.message}`);
      onObject(trimmed(object), type === "DELETED");
    };
    await watch(path, await list(path, onObject, signal), onEvent, signal);
  }
  const { onOwner, onChild, start } = operatorOn({ apply, patchStatus });
  answerSignals();
  await Promise.all([
    inform(OBJECTS, onOwner),
    ...Object.entries(CHILD_APIS).map(([plural, api]) =>
      inform(`${api}/${plural}?labelSelector=${encodeURIComponent(SELECTOR)}`, (...event) =>
        onChild(plural, ...event),
      ),
    ),
  ]);
  start();
}

let following;
function onCrd({ type, object }) {
  if (object.metadata.name !== `${job.plural}.${GROUP}`) return;
  if (type === "DELETED") {
    report("stopped");
    following?.abort();
    following = undefined;
  } else if (
    !following &&
    object.status?.conditions?.some((each) => each.type === "Established" && each.status === "True")
  ) {
    following = new AbortController();
    const { signal } = following;
    (job.work === "children" ? keepChildren : follow)(signal).catch(
      (error) => signal.aborted || Promise.reject(error),
    );
  }
}

const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const known = await call(`${crds}?fieldSelector=metadata.name%3D${job.plural}.${GROUP}`);
for (const object of known.items) onCrd({ type: "ADDED", object });
await watch(`${crds}?`, known.metadata.resourceVersion, onCrd);
report("started");
