import { expect, test } from "vitest";
import { InputError } from "../input/validation.js";
import { summarize } from "./client/summarize.js";
import { failureOf, formatRequest } from "./request-summary.js";

const NAMESPACES = { name: "namespaces", group: "", namespaced: false };
const JOBS = { name: "jobs.batch", group: "batch", namespaced: true };

test.for([
  ["GET", "/api/v1/namespaces", NAMESPACES, "list namespaces"],
  ["PATCH", "/api/v1/namespaces/a/status", NAMESPACES, "patch namespaces/status a"],
  ["GET", "/apis/batch/v1/jobs", JOBS, "list jobs.batch"],
  ["POST", "/apis/batch/v1/namespaces/a/jobs", JOBS, "create jobs.batch in a"],
  ["PUT", "/apis/batch/v1/namespaces/a/jobs/b%3Ac", JOBS, "update jobs.batch a/b:c"],
])("%s %s is summed up", ([method, path, served, text]) => {
  expect(formatRequest(summarize(served, { method, path }))).toBe(text);
});

test("two requests that fail with one error each get their own", () => {
  const shared = new InputError("no credentials");
  const errors = ["a", "b"].map((name) => failureOf({ verb: "get", resource: "pods", name }, shared));
  expect(errors.map(({ request }) => request.name)).toEqual(["a", "b"]);
  expect(errors[1]).toBeInstanceOf(InputError);
  expect(errors[1].message).toBe("no credentials");
});
