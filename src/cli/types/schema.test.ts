import { expect, test } from "vitest";
import { shapeOfObjects } from "./schema.js";

test("an enum with an integer beyond 2^53 is any number, and not only its other values", () => {
  const id = { type: "integer", enum: [1, 9007199254740993n] };
  expect(shapeOfObjects({ properties: { id } }, "v1").properties.id).toEqual({ anyOf: [{ type: "number" }] });
});
