import { expect, test } from "vitest";
import { CREATED, formatIdentity } from "./applyset.js";
import { toFolder } from "./files/folder.js";
import { TOP } from "./files/scan.js";
import { judgeOf } from "./verdict.js";

const web = { group: "apps", kind: "Deployment", namespace: "ops", name: "web" };
const prod = { group: "", kind: "Namespace", name: "prod" };
const crd = {
  group: "apiextensions.k8s.io",
  kind: "CustomResourceDefinition",
  name: "widgets.example.com",
  defines: "Widget",
};
const claim = { group: "", kind: "PersistentVolumeClaim", namespace: "ops", name: "data" };
const volume = { group: "", kind: "PersistentVolume", name: "disk" };
const snapshot = {
  group: "snapshot.storage.k8s.io",
  kind: "VolumeSnapshot",
  namespace: "ops",
  name: "nightly",
};
const content = { group: "snapshot.storage.k8s.io", kind: "VolumeSnapshotContent", name: "nightly" };
const widget = { group: "example.com", kind: "Widget", name: "one" };
const optedIn = { pruneCRDs: true, pruneNamespaces: true };

const entry = { path: "x.yaml" };
const declaring = (identity) => ({
  entry,
  state: "parsed",
  manifests: [{ ...identity, location: "x.yaml:1" }],
});
const unapplied = (identity) => declaring({ ...identity, isRefused: true });
const broken = (text, digest = "old") => ({
  entry,
  state: "invalid",
  error: "",
  content: Buffer.from(text),
  digest,
});

function situationOf({ own, other, stray, ...rest }) {
  return {
    stack: "own",
    namespace: "ops",
    folders: new Map([
      ["own", toFolder("own", own ? [own] : [])],
      ["other", toFolder("other", other ? [other] : [])],
    ]),
    strays: stray ? [stray] : [],
    unfilled: new Set(),
    applied: { has: ({ isRefused }) => !isRefused },
    brokenBefore: new Set(["old"]),
    ...rest,
  };
}

function actionOn(identity, { metadata, ...situation }) {
  const object = { metadata: { annotations: { [CREATED]: formatIdentity(identity) }, ...metadata } };
  return judgeOf([identity], situationOf(situation))({ ...identity, object }).action;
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
  ["while a file has just broken", "hold", web, { other: broken("kind: Depl", "new") }],
  ["whose group is now mistyped", "hold", web, { own: unapplied({ ...web, group: "app" }) }],
  ["whose kind is mistyped in another stack", "hold", web, { other: unapplied({ ...web, kind: "Deploy" }) }],
  ["with both mistyped", "hold", web, { other: unapplied({ ...web, group: "x.io", kind: "Deploymnet" }) }],
  ["whose name is mistyped and refused", "hold", web, { other: unapplied({ ...web, name: "Web_" }) }],
  ["whose namespace is mistyped", "hold", web, { other: unapplied({ ...web, namespace: "osp" }) }],
  ["while an unrelated namesake waits", "delete", web, { own: unapplied({ ...widget, name: "web" }) }],
  ["while another of its kind is refused", "delete", web, { other: unapplied({ ...web, name: "api" }) }],
  ["that a file in no subfolder declares", "hold", web, { stray: declaring(web) }],
  ["that a broken file in no subfolder mentions", "hold", web, { stray: broken("name:web") }],
  ["beside another tool's file", "delete", web, { stray: broken("kind: Kustomization", "new") }],
  ["while the directory is not filled", "hold", web, { unfilled: new Set([TOP]) }],
  ["whose folder is not filled", "hold", web, { unfilled: new Set(["own"]) }],
  ["while another folder is not filled", "delete", web, { unfilled: new Set(["other"]) }],
  ["in an empty directory, with opt-in", "delete", web, { unfilled: new Set([TOP]), pruneEmpty: true }],
  ["that is a claim", "release", claim, optedIn],
  ["that is a volume", "release", volume, optedIn],
  ["that is a claim, with opt-in", "delete", claim, { pruneVolumes: true }],
  ["that is a volume, with opt-in", "delete", volume, { pruneVolumes: true }],
  ["that is a volume's snapshot", "release", snapshot, optedIn],
  ["that is a snapshot's content", "release", content, optedIn],
  ["that is a volume's snapshot, with opt-in", "delete", snapshot, { pruneVolumes: true }],
  ["that is a claim in another stack", "hold", claim, { other: declaring(claim) }],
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
