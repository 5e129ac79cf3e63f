import { expect, test } from "vitest";
import { proxyFromEnvironment } from "./proxies.js";

const HTTPS_PROXY = "http://proxy.test:3128";
const choose = (host: string, env = {}) =>
  proxyFromEnvironment(new URL(`https://${host}`), { HTTPS_PROXY, ...env });

test.for([
  ["*", "api.test", true],
  ["", "api.test", false],
  [" , ,", "api.test", false],
  ["other.test, API.test ", "api.test", true],
  ["api.test", "eu.api.test", true],
  ["api.test", "myapi.test", false],
  [".api.test", "api.test", false],
  [".api.test", "eu.api.test", true],
  ["*.api.test", "eu.api.test", true],
  ["*.api.test", "api.test", false],
  ["api.test:443", "api.test", true],
  ["api.test:443", "api.test:6443", false],
  ["10.0.0.1", "10.0.0.1:6443", true],
  ["10.0.0.1", "10.0.0.10", false],
  ["0.1", "10.0.0.1", false],
  ["10.0.0.1:6443", "10.0.0.1:6443", true],
  ["10.0.0.0/8", "10.200.0.1", true],
  ["10.0.0.0/8", "11.0.0.1", false],
  ["10.0.0.0/8", "api.test", false],
  ["10.0.0.0/99,api.test/8", "10.0.0.1", false],
  ["fd00::/8", "[fd12::1]", true],
  ["fd00:0::1", "[fd00::1]", true],
  ["[fd00::1]:6443", "[fd00::1]:6443", true],
  ["[fd00::1]:6443", "[fd00::1]", false],
  ["fe80::1%eth0", "[fd00::1]", false],
  ["::/0", "10.0.0.1", false],
] as const)("NO_PROXY=%s covers %s: %s", ([NO_PROXY, host, covered]) => {
  expect(choose(host, { NO_PROXY })).toEqual(covered ? undefined : { url: HTTPS_PROXY, optional: false });
});

test.for(["localhost", "127.0.0.2", "[::1]"])("%s has no proxy", (host) => {
  expect(choose(host)).toBeUndefined();
});

test.for([
  ["[fd00::1]", false],
  ["kubernetes.default", false],
  ["kubernetes.default.svc", false],
  ["edge.team.svc.cluster.local:8443", false],
  ["edge.svc.example.com", true],
  ["10.0.0.1", true],
] as const)("in a pod, %s is tried through the proxy: %s", ([host, tried]) => {
  expect(choose(host, { KUBERNETES_SERVICE_HOST: "fd00::1" })).toEqual(
    tried ? { url: HTTPS_PROXY, optional: true } : undefined,
  );
});

test("a proxy that is no URL is refused without being shown, except in a pod", () => {
  const env = { HTTPS_PROXY: "http://me:s3cret#@proxy.test" };
  expect(() => choose("api.test", env)).toThrow(/^HTTPS_PROXY must be (?!.*s3cret)/);
  expect(choose("api.test", { ...env, KUBERNETES_SERVICE_HOST: "10.0.0.1" })).toBeUndefined();
});
