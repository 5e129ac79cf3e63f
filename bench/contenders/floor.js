// The least that Node can do: https, JSON.parse and a Map, with no recovery from most errors.
import { readFileSync } from "node:fs";
import https from "node:https";
import { count, GROUP, job, newStatus, pool, report } from "./job.js";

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
  if (response.statusCode !== 200) throw new Error(`${path}: ${response.statusCode}`);
  return JSON.parse(text);
}

async function watch(path, resourceVersion, onEvent, signal) {
  const response = await send(`${path}?watch=1&resourceVersion=${resourceVersion}`, { signal });
  if (response.statusCode === 429) {
    response.resume();
    await new Promise((resolve) => setTimeout(resolve, 10));
    return watch(path, resourceVersion, onEvent, signal);
  }
  let rest = "";
  response.on("error", () => {});
  response.on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const line of lines) onEvent(JSON.parse(line));
  });
}

const write = pool(async (object) => {
  const { namespace, name } = object.metadata;
  const path = `/apis/${GROUP}/v1/namespaces/${namespace}/${job.plural}/${name}/status`;
  await call(path, { method: "PATCH", body: JSON.stringify({ status: newStatus() }) });
  count(object);
});

async function follow(signal) {
  const path = `/apis/${GROUP}/v1/${job.plural}`;
  const objects = new Map();
  const store = (object) => {
    const { managedFields: _, ...metadata } = object.metadata;
    object.metadata = metadata;
    objects.set(`${metadata.namespace}/${metadata.name}`, object);
  };
  let page;
  do {
    page = await call(`${path}?limit=500&continue=${encodeURIComponent(page?.metadata.continue ?? "")}`, {
      signal,
    });
    page.items.forEach(store);
  } while (page.metadata.continue);
  report("running");
  for (const object of objects.values()) (job.work === "write" ? write : count)(object);
  const onEvent = ({ type, object }) => {
    if (type !== "ADDED" && type !== "MODIFIED") return;
    store(object);
    if (job.work !== "write") count(object);
  };
  await watch(path, page.metadata.resourceVersion, onEvent, signal);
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
    follow(signal).catch((error) => signal.aborted || Promise.reject(error));
  }
}

const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const known = await call(`${crds}?fieldSelector=metadata.name%3D${job.plural}.${GROUP}`);
for (const object of known.items) onCrd({ type: "ADDED", object });
await watch(crds, known.metadata.resourceVersion, onCrd);
report("started");
