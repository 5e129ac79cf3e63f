import { expect, test } from "vitest";
import { ApiError } from "../../kube/errors.js";
import { causeOf } from "./causes.js";

// biome-ignore format: one case on each line
test.each([
  [400, 'admission webhook "a.example.com" denied the request: hunter2', 'the admission webhook "a.example.com" denied the write'],
  [500, 'Internal error occurred: failed calling webhook "a": Post "https://a": dial tcp: connection refused', 'the admission webhook "a" did not answer (connection refused)'],
  [500, "conversion webhook for g/v1, Kind=Rope failed: hunter2 is no number", "the conversion webhook failed (see the log of its pods)"],
  [500, "conversion webhook for g/v1, Kind=Rope failed: tls: x509: certificate signed by unknown authority", "the conversion webhook failed (x509: certificate signed by unknown authority)"],
  [422, 'Rope "a" is invalid: spec.key: Invalid value: "hunter2"', "the schema refuses spec.key"],
  [500, "hunter2", "the server answered 500"],
])("%i %s", (code, message, cause) => {
  expect(causeOf(new ApiError({ code, message, details: { causes: [{ field: "spec.key" }] } }))).toBe(cause);
});
