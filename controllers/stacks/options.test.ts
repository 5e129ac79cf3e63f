import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { settingsOf } from "./options.js";

test("by default no Namespace, CRD, volume or empty directory is pruned", () => {
  expect(settingsOf({ directory: "stacks/" })).toEqual({
    directory: resolve("stacks"),
    name: "stacks",
    pruneNamespaces: false,
    pruneCRDs: false,
    pruneVolumes: false,
    pruneEmpty: false,
    pruneDelayMs: 5000,
    rbac: [],
  });
});

test("a file URL names the same directory as its path", () => {
  expect(settingsOf({ directory: pathToFileURL("my stacks/") }).directory).toBe(resolve("my stacks"));
});

test.each([
  ["stacks", "stacks() takes options"],
  [{}, '"directory" is required'],
  [{ directory: "" }, "directory must be a path, not ''"],
  [{ directory: "a", pruneCRDs: "false" }, "pruneCRDs must be true or false, not 'false'"],
  [{ directory: "a", pruneVolumes: "false" }, "pruneVolumes must be true or false"],
  [{ directory: "a", pruneEmpty: "false" }, "pruneEmpty must be true or false"],
  [{ directory: "a", pruneDelayMs: -1 }, "pruneDelayMs must be 0 or more"],
  [{ directory: "a", prune: false }, 'unknown field "prune"'],
])("the options %j are refused", (options, message) => {
  expect(() => settingsOf(options)).toThrow(message);
});
