import { expect, test } from "vitest";
import { defineWebhook } from "../../definitions/webhook.js";
import { resource } from "../../kube/resource.js";
import { formatLabelSelector } from "../../kube/selectors.js";
import { Items } from "../items.js";
import { webhookEntries } from "./entries.js";

const WIDGETS = "widgets.example.com";
const NOT_SYSTEM = "kubernetes.io/metadata.name notin (kube-system,kube-node-lease)";
const webhook = (fields) => defineWebhook({ name: "one", for: WIDGETS, validate() {}, ...fields });

// biome-ignore format: one case on each line
test.each([
  [{}, { namespaces: "", objects: "", skipOwnNamespace: false, failurePolicy: "Fail", apiGroups: ["example.com"], apiVersions: ["*"], operations: ["CREATE", "UPDATE"] }],
  [{ for: "pods" }, { namespaces: NOT_SYSTEM, skipOwnNamespace: true, apiGroups: [""], resources: ["pods"] }],
  [{ for: "namespaces", failurePolicy: "Ignore" }, { namespaces: NOT_SYSTEM, failurePolicy: "Ignore" }],
  [{ for: "pods", namespaceSelector: { team: "a" } }, { namespaces: "team=a", skipOwnNamespace: false }],
  [{ for: "pods", namespaceSelector: {} }, { namespaces: "", skipOwnNamespace: false }],
  [{ for: resource(WIDGETS, { versions: ["v2"], labelSelector: "a=b" }), objectSelector: "!c" }, { apiVersions: ["v2"], objects: "a=b,!c" }],
])("%j is registered", (fields, expected) => {
  const [{ rules, namespaceSelector, objectSelector, ...entry }] = webhookEntries([webhook(fields)]).validating;
  const [namespaces, objects] = [namespaceSelector, objectSelector].map((each) => formatLabelSelector(each.matchExpressions));
  expect({ ...entry, ...rules[0], namespaces, objects }).toMatchObject(expected);
});

test("each hook has its entry, a DELETE is only validated, and what is disabled or has a path has none", () => {
  const items = [
    webhook({ mutate() {}, operations: ["DELETE", "CREATE"] }),
    webhook({ name: "off" }),
    defineWebhook({ path: "/own", admit: () => ({ allowed: true }) }),
  ];
  expect(webhookEntries(items, ["off"])).toMatchObject({
    validating: [
      { name: "one.oncrd.dev", path: "/validate/one", rules: [{ operations: ["DELETE", "CREATE"] }] },
    ],
    mutating: [{ name: "one.oncrd.dev", path: "/mutate/one", rules: [{ operations: ["CREATE"] }] }],
  });
});

test.each([
  [{ validate: undefined }, 'it needs "validate" or "mutate"'],
  [{ for: undefined }, '"for" is required'],
  [{ for: "Pod" }, "It looks like a Kind"],
  [{ valdate() {} }, 'Did you mean "validate"?'],
  [{ operations: ["create"] }, 'operations[0] must be "CREATE" or "UPDATE" or "DELETE"'],
  [{ mutate() {}, operations: ["DELETE"] }, "a DELETE has nothing to mutate"],
  [{ for: "nodes" }, 'nodes is cluster-scoped, so "Fail" would block'],
  [{ for: resource("futures.apps", { scope: "Cluster" }) }, "Set failurePolicy"],
  [{ for: "mutatingwebhookconfigurations.admissionregistration.k8s.io" }, "the API server calls no webhook"],
  [{ for: resource("pods", { fieldSelector: "spec.nodeName=a" }) }, "cannot select by field"],
  [{ objectSelector: "size>1" }, 'cannot select with ">"'],
  [{ namespaceSelector: "a b" }, "namespaceSelector: "],
])("%j is refused", (fields, message) => {
  expect(() => webhook(fields)).toThrow(/^webhook "one": /);
  expect(() => webhook(fields)).toThrow(message);
});

test("two webhooks cannot have one path", () => {
  const byPath = defineWebhook({ path: "/validate/one", admit: () => ({ allowed: true }) });
  expect(() => new Items().add(webhook({}), byPath)).toThrow('"/validate/one" is used twice');
});
