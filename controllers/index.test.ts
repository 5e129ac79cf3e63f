import { expect, test } from "vitest";
import bundled from "./index.js";

test("ttl does not run unless it is asked for", () => {
  expect(bundled.map(({ name }) => name)).toEqual(["mirror", "service-monitors", "certificate-expiry"]);
});
