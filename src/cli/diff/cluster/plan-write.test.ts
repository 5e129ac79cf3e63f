import { expect, test } from "vitest";
import { MERGE_PATCH } from "../../../kube/client/endpoint.js";
import { fieldChanges } from "../report/fields.js";
import { mergePatched } from "./edits.js";
import { planWrite } from "./plan-write.js";
import { targetOf } from "./target.js";

const path = "/api/v1/namespaces/default/pods/web";
const writeOf = (method, body) => ({
  target: targetOf(path),
  request: { method, path, body, headers: { "content-type": MERGE_PATCH } },
});
const labelled = (labels) => writeOf("PATCH", { metadata: { labels } });

/** It has one object, and stores nothing. `afterRead` is someone else's change. */
function serverWith(metadata) {
  const server = {
    stored: { metadata: { name: "web", resourceVersion: "1", ...metadata } },
    afterRead: undefined,
    async send({ method, body }) {
      const { stored } = server;
      if (method === "PUT") expect(body.metadata.resourceVersion).toBe(stored.metadata.resourceVersion);
      if (method) return method === "PUT" ? body : mergePatched(stored, body);
      server.stored = mergePatched(stored, server.afterRead ?? {});
      return stored;
    },
  };
  return server;
}

const OTHERS = { metadata: { resourceVersion: "2" }, status: { phase: "Running" } };
const pathsIn = ({ before, after }) => fieldChanges(before, after).map((field) => field.path);

test("someone else's change between the read and the dry run is not shown as ours", async () => {
  const server = Object.assign(serverWith(), { afterRead: OTHERS });
  const { planned } = await planWrite(server, labelled({ a: "1" }), undefined);
  expect(pathsIn(planned)).toEqual(["metadata.labels.a"]);
});

test("nor is one between two writes", async () => {
  const server = serverWith();
  const first = await planWrite(server, labelled({ a: "1" }), undefined);
  server.stored = mergePatched(server.stored, OTHERS);
  const { planned } = await planWrite(server, labelled({ b: "2" }), first.planned);
  expect(pathsIn(planned)).toEqual(["metadata.labels.a", "metadata.labels.b"]);
});

test("an update after someone else's change is checked against the latest version", async () => {
  const server = serverWith();
  const first = await planWrite(server, labelled({ a: "1" }), undefined);
  server.stored = mergePatched(server.stored, OTHERS);
  const whole = mergePatched(first.planned.after, {
    metadata: { labels: { b: "2" }, resourceVersion: null },
  });
  const { planned } = await planWrite(
    server,
    writeOf("PUT", { ...whole, status: OTHERS.status }),
    first.planned,
  );
  expect(pathsIn(planned)).toEqual(["metadata.labels.a", "metadata.labels.b"]);
});

const deletionTimestamp = "2030-01-01T00:00:00Z";

// biome-ignore format: a table
test.for([
  ["a label on a terminating Pod", { deletionTimestamp }, labelled({ a: "1" }), "stays"],
  ["a delete of a terminating Pod", { deletionTimestamp }, writeOf("DELETE", {}), "stays"],
  ["a forced delete of one", { deletionTimestamp }, writeOf("DELETE", { gracePeriodSeconds: 0 }), "goes"],
  ["a delete of an object with a finalizer", { finalizers: ["a"] }, writeOf("DELETE", {}), "stays"],
  ["the last finalizer's removal", { deletionTimestamp, finalizers: ["a"] }, writeOf("PATCH", { metadata: { finalizers: [] } }), "goes"],
  ["one finalizer's removal", { deletionTimestamp, finalizers: ["a", "b"] }, writeOf("PATCH", { metadata: { finalizers: ["b"] } }), "stays"],
])("%s", async ([, metadata, write, expected]) => {
  const { planned } = await planWrite(serverWith(metadata), write, undefined);
  expect(planned.after ? "stays" : "goes").toBe(expected);
});
