import { BehaviorSubject } from "rxjs";
import { expect, test } from "vitest";
import { ALL_SHARDS } from "../kube/shards.js";
import { Allocator } from "./allocator.js";

test("a shard that drains is named once, however many clusters its controller runs on", () => {
  const allocator = new Allocator(new BehaviorSubject("pending"), false);
  const { signal } = new AbortController();
  for (const name of ["web", "web", "web", "db"])
    void allocator.withPermit({ name, sharded: true }, signal, () => new Promise(() => {}));

  expect(allocator.draining((name) => ALL_SHARDS.slice(name === "web" ? 2 : 0))).toEqual(["web/0", "web/1"]);
});
