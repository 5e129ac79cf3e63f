import type { ObjectOf } from "oncrd";
import { expectTypeOf, test } from "vitest";
import type { WebApps } from "../examples/webapp/controllers/webapp.js";

// The import has the type checker read the whole example.
test("the example compiles, and a WebApp's spec has the type of its schema", () => {
  expectTypeOf<ObjectOf<typeof WebApps>["spec"]>().toEqualTypeOf<{
    image: string;
    host?: string;
    config?: string;
  }>();
});
