import { describe, expect, test } from "vitest";
import { InputError } from "../input/validation.js";
import { resource } from "../kube/resource.js";
import { defineController, defineGroup, defineTask, generationChanged } from "./define.js";

const WIDGETS = "widgets.example.com";
const hook = () => {};
const valid = { name: "c", requiresCRD: WIDGETS, reconcile: hook };
const finalizer = { finalizer: "example.com/cleanup", finalize: hook };

function expectRefusal(define, ...parts) {
  expect(define).toThrow(InputError);
  for (const part of parts) expect(define).toThrow(part);
}

describe("defineController", () => {
  test("returns the hooks, so that a test can call them", () => {
    const controller = defineController({ ...valid, reconcile: ({ delay }) => ({ requeueAfterMs: delay }) });
    expect(controller.reconcile({ delay: 5 })).toEqual({ requeueAfterMs: 5 });
  });

  test("takes a controller that is spread into another", () => {
    expect(defineController({ ...defineController(valid), name: "other" }).name).toBe("other");
  });

  test.for([
    [{ requiresCrd: WIDGETS }, 'unknown field "requiresCrd". Did you mean "requiresCRD"?'],
    [{ schedule: "daily" }, 'unknown field "schedule". The fields are name, requiresCRD, for'],
    [{ reconcile: undefined }, '"reconcile" is required'],
    [{ reconcile: "run" }, "reconcile must be a function"],
    [{ requiresCRD: undefined }, 'it needs "for" or "requiresCRD"'],
    [
      { requiresCRD: "Certificate" },
      'requiresCRD: "Certificate" is not a resource name. It looks like a Kind',
    ],
    [{ requiresCRD: "cert-manager.io/v1" }, "It looks like group/version"],
    [{ requiresCRD: "deployments.v1.apps" }, 'Leave out "v1"'],
    [{ requiresCRD: "httproutes.v1.gateway.networking.k8s.io" }, 'Leave out "v1"'],
    [{ requiresCRD: "" }, "Write plural.group"],
    [{ requiresCRD: null }, "requiresCRD must be"],
    [{ requiresCRD: [] }, "requiresCRD must not be empty"],
    [{ requiresCRD: { anyOf: [] } }, "requiresCRD.anyOf must not be empty"],
    [{ requiresCRD: { anyof: [WIDGETS] } }, 'Did you mean "anyOf"?'],
    [{ requiresCRD: [WIDGETS, { anyOf: ["Gadget"] }] }, "requiresCRD[1].anyOf[0]"],
    [{ requiresCRD: [{ each: {} }] }, '"each" must be the whole'],
    [{ requiresCRD: { each: { group: "example.*" } } }, "requiresCRD.each.group must be a group"],
    [{ requiresCRD: { each: { labels: "a b" } } }, "requiresCRD.each.labels"],
    [{ requiresCRD: { each: {} }, for: "secrets" }, 'leave out "for"'],
    [{ for: { apiVersion: "v1", kind: "Secret" } }, 'for: unknown field "apiVersion"'],
    [{ owns: "secrets" }, "owns must be an array"],
    [{ owns: [undefined] }, "owns[0] must be"],
    [{ watches: ["secrets"] }, "watches[0] must be an object"],
    [{ watches: [{ map: hook }] }, 'watches[0]: "resource" is required'],
    [{ indexes: { team: "spec.team" } }, "indexes.team must be a function"],
    [{ concurrency: 0 }, "concurrency must be a whole number from 1, not 0"],
    [{ timeoutMs: "30s" }, "timeoutMs must be a number above 0, not '30s'"],
    [{ rateLimit: { burst: 5 } }, 'rateLimit: "perSecond" is required'],
    [{ ...finalizer, finalizer: "cleanup" }, 'such as "example.com/cleanup"'],
    [{ ...finalizer, finalize: undefined }, '"finalizer" and "finalize" go together'],
    [{ finalize: hook }, '"finalizer" and "finalize" go together'],
    [{ for: "configmaps", condition: "Ready" }, 'configmaps have no status, so leave out "condition"'],
    [{ condition: "is ready" }, "condition must be the type of a condition"],
    [{ reads: ["Secret"] }, "It looks like a Kind"],
    [{ ...finalizer, requiresCRD: { anyOf: [WIDGETS, "gadgets.example.com"] } }, 'cannot go with "anyOf"'],
    [{ rbac: [{ resources: ["pods"] }] }, 'rbac[0]: "verbs" is required'],
    [{ sharded: 5 }, 'sharded must be true, false or { by: "namespace" }, not 5'],
    [{ sharded: { by: "label" } }, 'sharded.by must be "namespace"'],
    [{ sharded: true, indexes: { a: hook }, watches: [{ resource: "secrets" }] }, '"indexes" would miss'],
    [{ clusters: "all" }, 'clusters must be "host" or "members"'],
  ])("refuses %j", ([fields, message]) => {
    expectRefusal(() => defineController({ ...valid, ...fields }), 'controller "c":', message);
  });

  test.for(["My Controller", "a.b", "-a", "a".repeat(64), 7])("refuses the name %j", (name) => {
    expectRefusal(() => defineController({ ...valid, name }), "name must be a DNS label");
  });

  test("takes a CRD whose group begins like a version", () => {
    const requiresCRD = "widgets.v1.example.com";
    expect(defineController({ ...valid, requiresCRD })).toMatchObject({ requiresCRD });
  });

  test("takes a finalizer when anyOf is not what it reconciles", () => {
    const requiresCRD = { anyOf: [WIDGETS, "gadgets.example.com"] };
    expect(defineController({ ...valid, ...finalizer, requiresCRD, for: "secrets" })).toMatchObject(
      finalizer,
    );
  });
});

test.for([
  [{ controllers: [] }, "controllers must not be empty"],
  [{ controllers: [valid] }, "controllers[0] must be made by defineController"],
  [{ requiresCRD: { each: {} } }, '"each" must be the whole of a controller'],
  [
    { controllers: [valid, { ...valid, name: "d", clusters: "members" }].map(defineController) },
    'the same "clusters"',
  ],
])("defineGroup refuses %j", ([fields, message]) => {
  const define = () => defineGroup({ name: "g", controllers: [defineController(valid)], ...fields });
  expectRefusal(define, 'group "g":', message);
});

test.for([
  [{ run: undefined }, '"run" is required'],
  [{ stage: "follower" }, 'stage must be "always" or "leader"'],
])("defineTask refuses %j", ([fields, message]) => {
  expectRefusal(() => defineTask({ name: "t", run: hook, ...fields }), 'task "t":', message);
});

test.for([
  ["Deployment", {}, "It looks like a Kind"],
  ["apps/v1", {}, "It looks like group/version"],
  [WIDGETS, { version: "v1" }, 'Did you mean "versions"?'],
  [WIDGETS, { versions: "v1" }, "versions must be an array"],
  [WIDGETS, { versions: ["example.com/v1"] }, "must be a version alone"],
  [WIDGETS, { labelSelector: { app: "web" } }, "labelSelector must be a string"],
  [WIDGETS, { labelSelector: "app web" }, "is not a label selector"],
  [WIDGETS, { fieldSelector: "type" }, "fieldSelector"],
])("resource refuses %j with %j", ([name, options, message]) => {
  expectRefusal(() => resource(name, options), name, message);
});

test.for([
  [1, 1, false],
  [1, 2, true],
  [undefined, undefined, true],
])("generationChanged from %s to %s is %s", ([previous, current, expected]) => {
  const [before, after] = [previous, current].map((generation) => ({ metadata: { generation } }));
  expect(generationChanged(before, after)).toBe(expected);
});
