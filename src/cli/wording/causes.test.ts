import { expect, test } from "vitest";
import { describeCauses, describeWrite } from "./causes.js";

const web = { resource: "deployments.apps", namespace: "shop", name: "web" };

test.for([
  [{ type: "created" }, "it was created"],
  [{ type: "changed", fields: ["spec.a", "…"], own: false }, "it was changed: spec.a, …"],
  [{ type: "changed", fields: ["status.at"], own: true }, "this controller changed it: status.at"],
  [{ type: "owned", ...web, event: "deleted" }, "the owned deployments.apps shop/web was deleted"],
  [
    { type: "owned", ...web, event: "changed", fields: ["spec"], own: true },
    "this controller changed the owned deployments.apps shop/web: spec",
  ],
  [{ type: "watched", resource: "nodes", name: "a", event: "created" }, "the watched nodes a was created"],
  [{ type: "watched" }, "another watched object was changed"],
  [{ type: "kind", resource: "routes.example.com" }, "routes.example.com came, went or changed"],
  [{ type: "kind" }, "an optional kind came, went or changed"],
  [{ type: "newer" }, "newer"],
])("the cause %j", ([cause, expected]) => {
  expect(describeCauses([cause])).toEqual([expected]);
});

test("an object that is both owned and watched is named once", () => {
  const causes = ["watched", "owned"].map((type) => ({ type, ...web, event: "created" }));
  expect(describeCauses(causes)).toEqual(["the owned deployments.apps shop/web was created"]);
});

test.for([
  [{ verb: "apply", ...web, code: 201 }, "apply deployments.apps shop/web: 201 Created"],
  [
    { verb: "patch", ...web, subresource: "status", code: 418 },
    "patch deployments.apps/status shop/web: 418",
  ],
  [{ verb: "create", resource: "nodes" }, "create nodes: no answer"],
])("the write %j", ([write, expected]) => {
  expect(describeWrite(write)).toBe(expected);
});
