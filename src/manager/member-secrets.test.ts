import { expect, test } from "vitest";
import { isMeantAsMember } from "./member-secrets.js";

const CAPI = "cluster.x-k8s.io/secret";
const KUBECONFIG = "kind: Config\ncurrent-context: edge\n";
const PAIR = { "tls.crt": "certificate", "tls.key": "key" };

test.each([
  ["Cluster API's kubeconfig", CAPI, "edge-kubeconfig", { value: KUBECONFIG }, true],
  ["its kubeconfig, emptied", CAPI, "edge-kubeconfig", {}, true],
  ["a copy of it under another name", CAPI, "edge", { value: KUBECONFIG }, true],
  ["such a copy with a mistyped key", CAPI, "edge", { valeu: KUBECONFIG }, true],
  ["a mistyped key", "Opaque", "edge", { config: KUBECONFIG }, true],
  ["a mistyped key beside a key pair", "Opaque", "edge", { ...PAIR, config: KUBECONFIG }, true],
  ["a broken kubeconfig beside a key pair", "Opaque", "edge", { ...PAIR, value: "[" }, true],
  ["a bare token", "Opaque", "edge", { token: "abc" }, true],
  ["a Secret with no data", "Opaque", "edge", {}, true],
  ["a kubeconfig with a format of its own", "Opaque", "edge", { value: KUBECONFIG, format: "yaml" }, true],
  ["Cluster API's CA", CAPI, "edge-ca", PAIR, false],
  ["a CA that the user supplied", "kubernetes.io/tls", "edge-proxy", PAIR, false],
  ["an external etcd's CA, which has no key", "Opaque", "edge-etcd", { "tls.crt": "certificate" }, false],
  ["a join token", CAPI, "edge-token", { value: "abc" }, false],
  ["bootstrap data", CAPI, "edge-md-0", { value: "{}", format: "ignition" }, false],
  [
    "bootstrap data that writes a kubeconfig",
    CAPI,
    "edge-md-0",
    { value: KUBECONFIG, format: "cloud-config" },
    false,
  ],
])("whether %s is meant as a member", (_, type, name, texts, expected) => {
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, btoa(text)]));
  expect(isMeantAsMember({ type, metadata: { name }, data })).toBe(expected);
});
