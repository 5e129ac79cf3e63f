import { expect, test } from "vitest";
import { CREATED, formatIdentity } from "./applyset.js";
import { toFolder } from "./files/folder.js";
import { verdictOn } from "./verdict.js";

const web = { group: "apps", kind: "Deployment", namespace: "ops", name: "web" };
const prod = { group: "", kind: "Namespace", name: "prod" };
const crd = {
  group: "apiextensions.k8s.io",
  kind: "CustomResourceDefinition",
  name: "widgets.example.com",
  defines: "Widget",
};
const widget = { group: "example.com", kind: "Widget", name: "one" };
const optedIn = { pruneCRDs: true, pruneNamespaces: true };

const entry = { path: "x.yaml" };
const declaring = (identity) => ({
  entry,
  state: "parsed",
  manifests: [{ ...identity, location: "x.yaml:1" }],
});
const broken = (text) => ({ entry, state: "invalid", error: "", text });

function actionOn(identity, { own, other, metadata, ...situation } = {}) {
  const object = { metadata: { annotations: { [CREATED]: formatIdentity(identity) }, ...metadata } };
  const folders = new Map([
    ["own", toFolder("own", own ? [own] : [])],
    ["other", toFolder("other", other ? [other] : [])],
  ]);
  return verdictOn({ ...identity, object }, { namespace: "ops", folders, waiting: [], ...situation }).action;
}

test.each([
  ["that a stack created and nothing declares", "delete", web, {}],
  ["that was there before", "release", web, { metadata: { annotations: {} } }],
  ["that is a copy", "release", web, { metadata: { annotations: { [CREATED]: "Deployment.apps/ops/api" } } }],
  ["that has an owner", "release", web, { metadata: { ownerReferences: [{}] } }],
  ["whose stack has a blank file", "hold", web, { own: { entry, state: "blank" } }],
  ["while another stack has a blank file", "hold", web, { other: { entry, state: "blank" } }],
  ["that another stack declares", "hold", web, { other: declaring(web) }],
  ["declared in the default namespace", "hold", web, { other: declaring({ ...web, namespace: undefined }) }],
  [
    "whose namesake is declared elsewhere",
    "delete",
    web,
    { other: declaring({ ...web, namespace: "prod" }) },
  ],
  ["whose name another group's kind has", "delete", web, { other: declaring({ ...web, group: "x.io" }) }],
  ["that a broken file mentions", "hold", web, { other: broken("kind: Deployment\nname: web: [") }],
  ["that a broken file does not mention", "delete", web, { other: broken("kind: Deployment\nname: api: [") }],
  ["while a file cannot be read", "hold", web, { other: { entry, state: "unreadable", error: "" } }],
  ["whose group is now mistyped", "hold", web, { waiting: [{ ...web, group: "app" }] }],
  ["whose kind is now mistyped", "hold", web, { waiting: [{ ...web, kind: "Deploymnet" }] }],
  ["while an unrelated namesake waits", "delete", web, { waiting: [{ ...widget, name: "web" }] }],
  ["that is a Namespace", "release", prod, { pruneCRDs: true }],
  ["that is a Namespace, with opt-in", "delete", prod, optedIn],
  ["that is the operator's Namespace", "release", { ...prod, name: "ops" }, optedIn],
  [
    "that is a Namespace in use",
    "hold",
    prod,
    { ...optedIn, other: declaring({ ...web, namespace: "prod" }) },
  ],
  ["that is a Namespace a broken file names", "hold", prod, { ...optedIn, other: broken("namespace: prod") }],
  [
    "declared with a needless namespace",
    "hold",
    prod,
    { ...optedIn, other: declaring({ ...prod, namespace: "a" }) },
  ],
  ["that is a CRD", "release", crd, { pruneNamespaces: true }],
  [
    "that is a CRD, with opt-in",
    "delete",
    crd,
    { ...optedIn, own: declaring({ ...widget, kind: "Gadget" }) },
  ],
  ["that is a CRD in use", "hold", crd, { ...optedIn, own: declaring(widget) }],
])("the verdict on an object %s is %s", (_case, action, identity, situation) => {
  expect(actionOn(identity, situation)).toBe(action);
});
