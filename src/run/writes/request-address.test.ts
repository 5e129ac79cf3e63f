import { expect, test } from "vitest";
import { addressOf } from "./request-address.js";

const request = { path: "/api/v1/pods", query: { fieldSelector: "spec.nodeName=a", limit: 5, continue: "" } };
const REST = "/api/v1/pods?fieldSelector=REDACTED&limit=5";

test.for([
  ["https://k8s.example.com", "https://k8s.example.com", "k8s.example.com", 443],
  ["http://me:secret@localhost/proxy/", "http://localhost/proxy", "localhost", 80],
  ["https://[::1]:6443", "https://[::1]:6443", "::1", 6443],
])("a request to %s has its address, with no password and no selector", ([server, base, host, port]) => {
  expect(addressOf(new URL(server), request)).toEqual({
    "url.full": base + REST,
    "server.address": host,
    "server.port": port,
  });
});
