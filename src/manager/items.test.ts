import { expect, test } from "vitest";
import { defineController } from "../definitions/define.js";
import { Items } from "./items.js";

test("no more controllers can be sharded than one Lease has room for", () => {
  const controller = (name, sharded) =>
    defineController({ name, for: "configmaps", sharded, reconcile() {} });
  const items = new Items();
  items.add(...Array.from({ length: 100 }, (_, n) => controller(`c${n}`, true)), controller("whole", false));
  expect(() => items.add(controller("more", true))).toThrow("at most 100 controllers can be sharded");
  expect(items.all).toHaveLength(101);
});
