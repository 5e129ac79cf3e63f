import { expect, test } from "vitest";
import { ApiError } from "./errors.js";
import { requestWithRetries, retryDelayMs } from "./retries.js";

const refused = (code, retryAfterSeconds, message) =>
  new ApiError({ code, message, details: { retryAfterSeconds } });
const network = (code) => Object.assign(new Error(code), { code });

test.for([
  ["a 429", refused(429), "POST", 0, 1000],
  ["a 429 with a delay", refused(429, 3), "POST", 9, 3000],
  ["the eleventh 429", refused(429, 3), "GET", 10, undefined],
  ["a warming cache", refused(429, 1, "storage is (re)initializing"), "GET", 1, 40],
  ["a 503 with a delay", refused(503, 2), "DELETE", 0, 2000],
  ["a 500 with no delay", refused(500), "GET", 0, undefined],
  ["a long outage", refused(503, 61), "GET", 0, undefined],
  ["a 409 with a delay", refused(409, 1), "POST", 0, undefined],
  ["a reset read", network("ECONNRESET"), "GET", 0, 1000],
  ["a reset write", network("ECONNRESET"), "PUT", 0, undefined],
  ["a server that is down", network("ECONNREFUSED"), "GET", 0, undefined],
])("the delay after %s", ([, error, method, retries, delayMs]) => {
  expect(retryDelayMs(error, method, retries)).toBe(delayMs);
});

test("the signal ends the wait for a retry", async () => {
  const stop = new AbortController();
  async function request({ signal }) {
    signal.throwIfAborted();
    setImmediate(() => stop.abort(new Error("stopped")));
    throw refused(429, 3600);
  }
  await expect(requestWithRetries({ request }, { path: "/", signal: stop.signal })).rejects.toThrow(
    "stopped",
  );
});
