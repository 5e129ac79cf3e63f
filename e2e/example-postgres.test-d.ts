import type { ObjectOf } from "oncrd";
import { expectTypeOf, test } from "vitest";
import "../examples/postgres/controllers/database.js";
import type { Databases } from "../examples/postgres/controllers/kinds.js";
import "../examples/postgres/controllers/role.js";
import "../examples/postgres/controllers/server.js";

// The imports have the type checker read the whole example.
test("the example compiles, and a Database always has a deletion policy", () => {
  expectTypeOf<ObjectOf<typeof Databases>["spec"]["deletionPolicy"]>().toEqualTypeOf<"Retain" | "Delete">();
});
