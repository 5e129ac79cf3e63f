import { expect, test } from "vitest";
import { isLocalRequest } from "./local-request.js";

test.for([
  ["127.0.0.1", "127.0.0.1:8081", true],
  ["::ffff:127.0.0.1", "LocalHost:9000", true],
  ["::1", "[::1]:8081", true],
  ["::1", "localhost", true],
  ["127.0.0.6", "127.0.0.1:8081", false],
  ["10.0.0.7", "localhost:8081", false],
  [undefined, "localhost", false],
  ["127.0.0.1", undefined, false],
  ["127.0.0.1", "10.0.0.7:8081", false],
  ["127.0.0.1", "localhost.example.com", false],
  ["127.0.0.1", "127.0.0.1.example.com:8081", false],
  ["127.0.0.1", "notlocalhost", false],
])("a request from %s for %s is local: %s", ([peer, host, expected]) => {
  expect(isLocalRequest(peer, host)).toBe(expected);
});
