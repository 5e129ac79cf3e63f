import { describe, expect, test } from "vitest";
import { judgeCustom } from "./custom.js";

const UNSEEN = "its controller has not seen its latest spec";
const UNREPORTED = expect.stringMatching(/^no controller has reported on it yet.*`ready: \(\) => true`/);
const stale = (type) => `its ${type} condition is about an earlier spec`;

/** "Ready=True@2:Reason" is a condition of generation 2. */
function says(...texts) {
  const conditions = texts.map((text) => {
    const [, type, status, generation, reason] = /^([^=]+)=(\w+)(?:@(\d+))?(?::(.*))?$/.exec(text);
    return { type, status, reason, observedGeneration: generation && Number(generation) };
  });
  return { conditions };
}

/** The object is at generation 2, and its schema has conditions unless `served` says otherwise. */
function judge(resource, status, { spec, ...served } = {}) {
  const object = { metadata: { name: "a", namespace: "shop", generation: 2 }, spec, status };
  const { state, why } = judgeCustom(resource, { hasStatusConditions: true, ...served }, object);
  return why ?? state;
}

function table(resource, rows, common) {
  test.for(rows)(`${resource}: %s`, ([, status, verdict, options]) => {
    expect(judge(resource, status, { ...common, ...options })).toEqual(verdict);
  });
}

const NO_CONDITIONS = { hasStatusConditions: false };
const UNREAD = { hasStatusConditions: undefined };
const NO_SUBRESOURCE = { hasStatusSubresource: false };

// biome-ignore format: one case on each line
describe("any kind", () => {
  table("widgets.example.com", [
    ["new", undefined, UNREPORTED],
    ["an empty status", {}, UNREPORTED],
    ["only zero values", { conditions: [], replicas: 0, phase: "", nested: { url: "" } }, UNREPORTED],
    ["new, with no conditions in its schema", undefined, "assumed", NO_CONDITIONS],
    ["new, with a CRD that cannot be read", undefined, "assumed", UNREAD],
    ["failing, with a CRD that cannot be read", says("Ready=False"), "Ready is False", UNREAD],
    ["only a field", { url: "https://a" }, "assumed"],
    ["only its generation", { observedGeneration: 2 }, "assumed"],
    ["healthy", says("Ready=True@2"), "confirmed"],
    ["healthy, with no generation", says("Ready=True"), "confirmed"],
    ["a condition's generation that was never set", says("Ready=True@0"), "confirmed"],
    ["a boolean for a status", { conditions: [{ type: "Ready", status: true }] }, "confirmed"],
    ["a condition with no status", { conditions: [{ type: "Ready" }] }, "Ready is Unknown"],
    ["undecided", says("Ready=Unknown:Issuing"), "Ready is Unknown: Issuing"],
    ["a message", { conditions: [{ type: "Ready", status: "False", reason: "A", message: "b" }] }, "Ready is False: b"],
    ["reconciling", says("Ready=True", "Reconciling=True"), "Reconciling is True"],
    ["stalled", says("Stalled=True"), "Stalled is True"],
    ["degraded", says("Available=True", "Degraded=True"), "Degraded is True"],
    ["past its deadline", says("Available=True", "Progressing=False:ProgressDeadlineExceeded"), "Progressing is False: ProgressDeadlineExceeded"],
    ["a stale status", { observedGeneration: 1, ...says("Ready=True") }, UNSEEN],
    ["a stale status, by a string", { observedGeneration: "1", ...says("Ready=True") }, UNSEEN],
    ["a status from before a restore", { observedGeneration: 7, ...says("Ready=True") }, UNSEEN],
    ["a stale Ready", says("Ready=True@1"), stale("Ready")],
    ["a stale Ready in a current status", { observedGeneration: 2, ...says("Ready=True@1", "Synced=True@2") }, stale("Ready")],
    ["a stale failure", says("Ready=False@1"), stale("Ready")],
    ["a current Ready beside what was written once", says("Ready=True@2", "Installed=True@1"), "confirmed"],
    ["no subresource, so the report raised the generation", { observedGeneration: 1, ...says("Ready=True@1") }, "confirmed", NO_SUBRESOURCE],
    ["no subresource, and never observed", { observedGeneration: 0, ...says("Ready=True") }, UNSEEN, NO_SUBRESOURCE],
    ["a summary overrules a detail", says("Ready=True", "BackupReady=False", "Progressing=True"), "confirmed"],
    ["a type of its own, true", says("Provisioned=True@2"), "confirmed"],
    ["a type of its own, false", says("Provisioned=False"), "Provisioned is False"],
    ["a type of its own, stale", says("Provisioned=True@1"), stale("Provisioned")],
    ["a type of its own beside what was written once", says("Initialized=True@1", "Provisioned=True@2"), "confirmed"],
    ["an error by its name", says("Generated=True", "ErrorOccurred=True"), "ErrorOccurred is True"],
    ["only progress", says("Progressing=True"), "Progressing is True"],
    ["only the absence of trouble", says("Degraded=False", "SourcesUnhealthy=False"), "assumed"],
    ["an activity that is not under way", says("Deployed=True", "Rolling=False"), "confirmed"],
    ["not running", says("Running=False"), "Running is False"],
    ["a failed phase", { phase: "Failed" }, "its phase is Failed", NO_CONDITIONS],
    ["a state that the schema has defaulted", { state: "pending" }, "its state is pending"],
    ["a false flag", { readyToUse: false }, "its status.readyToUse is false", NO_CONDITIONS],
    ["only a false flag", { ready: false }, "its status.ready is false"],
    ["fields of other types", { observedGeneration: "a hash", conditions: { Ready: false } }, "assumed"],
    ["a hash of digits", { observedGeneration: "5746984567" }, "assumed"],
    ["conditions of other types", { conditions: [null, "text", { type: 1 }] }, "assumed"],
    ["a status that is no object", "fine", "assumed"],
  ]);

  test("with no status subresource, an edit after the report still makes it stale", () => {
    const object = { metadata: { generation: 3 }, status: says("Ready=True@1") };
    expect(judgeCustom("widgets.example.com", NO_SUBRESOURCE, object).why).toBe(stale("Ready"));
  });
});

// biome-ignore format: one case on each line
describe("Gateway API", () => {
  const front = { name: "front" };
  const back = { name: "back" };
  const parents = (...all) => ({ parents: all.map(([parentRef, ...texts]) => ({ parentRef, ...says(...texts) })) });
  const naming = (...parentRefs) => ({ spec: { parentRefs } });
  const OK = "Accepted=True@2";
  const unaccepted = (name) => `it has not been accepted by Gateway "${name}"`;
  const forFront = (why) => `for Gateway "front", ${why}`;

  table("httproutes.gateway.networking.k8s.io", [
    ["new", undefined, unaccepted("front")],
    ["new, with a CRD that cannot be read", undefined, unaccepted("front"), UNREAD],
    ["no reports", parents(), unaccepted("front")],
    ["a report with no decision", parents([front, "ResolvedRefs=True@2"]), unaccepted("front")],
    ["healthy", parents([front, OK, "ResolvedRefs=True@2"]), "confirmed"],
    ["stale", parents([front, "Accepted=True@1"]), forFront(stale("Accepted"))],
    ["refused", parents([front, "Accepted=False@2:NotAllowedByListeners"]), forFront("Accepted is False: NotAllowedByListeners")],
    ["a missing backend", parents([front, OK, "ResolvedRefs=False@2"]), forFront("ResolvedRefs is False")],
    ["dropped rules", parents([front, OK, "PartiallyInvalid=True@2"]), forFront("PartiallyInvalid is True")],
    ["fallen back on an earlier spec", parents([front, "Accepted=True@1", "PartiallyInvalid=True@2"]), forFront(stale("Accepted"))],
    ["accepted by another gateway", parents([back, OK]), unaccepted("front")],
    ["accepted in another namespace", parents([{ ...front, namespace: "other" }, OK]), unaccepted("front")],
    ["accepted by a Service of that name", parents([{ ...front, kind: "Service" }, OK]), unaccepted("front")],
    ["a report with the defaults filled in", parents([{ ...front, kind: "Gateway", namespace: "shop" }, OK]), "confirmed"],
    ["a refusal by a former parent", parents([back, "Accepted=False@1"], [front, OK]), "confirmed"],
    ["a refusal by a former controller", parents([front, "Accepted=False@1"], [front, OK]), "confirmed"],
    ["one of two parents", parents([front, OK]), unaccepted("back"), naming(front, back)],
    ["both parents", parents([back, OK], [front, OK]), "confirmed", naming(front, back)],
    ["one of two of the same name", parents([front, OK]), unaccepted("front"), naming(front, { ...front, namespace: "other" })],
    ["another listener", parents([{ ...front, sectionName: "http" }, OK]), unaccepted("front"), naming({ ...front, sectionName: "https" })],
    ["new, naming no parent", undefined, "it has not been accepted by a gateway", naming()],
    ["accepted, naming no parent", parents([front, OK]), "confirmed", naming()],
  ], { ...NO_CONDITIONS, ...naming(front) });
  table("grpcroutes.gateway.networking.k8s.io", [["new", undefined, unaccepted("front")]], { ...NO_CONDITIONS, ...naming(front) });

  table("gateways.gateway.networking.k8s.io", [
    ["new, with the schema's default", says("Accepted=Unknown:Pending", "Programmed=Unknown:Pending"), "Accepted is Unknown: Pending"],
    ["only accepted", says(OK), "Programmed is not reported"],
    ["stale", says(OK, "Programmed=True@1"), stale("Programmed")],
    ["failing", says(OK, "Programmed=False@2"), "Programmed is False"],
    ["a failing listener", { ...says(OK, "Programmed=True@2"), listeners: [says(OK), says(OK, "Conflicted=True@2")] }, "Conflicted is True"],
    ["healthy", { ...says(OK, "Programmed=True@2"), listeners: [says(OK, "Conflicted=False@2")] }, "confirmed"],
  ]);
  table("backendtlspolicies.gateway.networking.k8s.io", [
    ["new", undefined, "assumed"],
    ["stale", { ancestors: [says("Accepted=True@1")] }, stale("Accepted")],
    ["failing", { ancestors: [says(OK), says("Accepted=False@2")] }, "Accepted is False"],
    ["healthy", { ancestors: [says(OK)] }, "confirmed"],
  ], NO_CONDITIONS);
});

// biome-ignore format: one case on each line
describe("cert-manager", () => {
  table("certificates.cert-manager.io", [
    ["new", undefined, UNREPORTED],
    ["being issued", says("Issuing=True@2"), "Issuing is True"],
    ["stale", says("Ready=True@1", "Issuing=True@2"), stale("Ready")],
    ["failing", says("Ready=False@2:DoesNotExist", "Issuing=False@2:Failed"), "Ready is False: DoesNotExist"],
    ["being renewed, and still valid", says("Ready=True@2", "Issuing=True@2"), "confirmed"],
    ["healthy", says("Ready=True@2"), "confirmed"],
  ]);
  table("certificaterequests.cert-manager.io", [
    ["only approved", says("Approved=True"), "Ready is not reported"],
    ["denied", says("Denied=True"), "Denied is True"],
    ["healthy", says("Approved=True", "Ready=True"), "confirmed"],
  ]);
});

// biome-ignore format: one case on each line
describe("Prometheus Operator", () => {
  table("prometheuses.monitoring.coreos.com", [
    ["new", undefined, UNREPORTED],
    ["only reconciled", says("Reconciled=True@2"), "Available is not reported"],
    ["stale", says("Available=True@1", "Reconciled=True@2"), stale("Available")],
    ["short of pods", says("Available=Degraded@2", "Reconciled=True@2"), "Available is Degraded"],
    ["failing, with the old pods running", says("Available=True@2", "Reconciled=False@2"), "Reconciled is False"],
    ["healthy", says("Available=True@2", "Reconciled=True@2"), "confirmed"],
  ]);
  table("servicemonitors.monitoring.coreos.com", [
    ["new, or never reported on", undefined, "assumed"],
    ["selected by nothing", { bindings: [] }, "assumed"],
    ["stale", { bindings: [says("Accepted=True@1")] }, stale("Accepted")],
    ["failing", { bindings: [says("Accepted=False@2:InvalidConfiguration")] }, "Accepted is False: InvalidConfiguration"],
    ["healthy, beside a report that was left behind", { bindings: [says("Accepted=False@1"), says("Accepted=True@2")] }, "confirmed"],
  ], NO_CONDITIONS);
});

// biome-ignore format: one case on each line
describe("Argo CD", () => {
  const source = { repoURL: "https://git.example.com/shop", targetRevision: "v2" };
  const destination = { name: "prod", namespace: "shop" };
  const comparing = (changes, status = "Synced") => ({
    health: { status: "Healthy" },
    sync: { status, comparedTo: { source, destination, ...changes } },
  });
  const healthy = comparing();

  table("applications.argoproj.io", [
    ["new", undefined, UNREPORTED],
    ["not compared yet", { health: { status: "Healthy" } }, UNSEEN],
    ["healthy", healthy, "confirmed"],
    ["healthy, with a warning", { ...healthy, conditions: [{ type: "OrphanedResourceWarning" }] }, "confirmed"],
    ["a server that it has looked up", comparing({ destination: { ...destination, server: "https://a" } }), "confirmed"],
    ["empty fields that it has dropped", healthy, "confirmed", { spec: { source: { ...source, directory: { recurse: false } }, destination } }],
    ["of an earlier revision", comparing({ source: { ...source, targetRevision: "v1" } }), UNSEEN],
    ["of a field that has since gone", comparing({ source: { ...source, path: "old" } }), UNSEEN],
    ["of an earlier namespace", comparing({ destination: { ...destination, namespace: "old" } }), UNSEEN],
    ["of earlier sources", comparing({ sources: [source] }), UNSEEN, { spec: { sources: [source, source], destination } }],
    ["of the same sources", comparing({ source: { repoURL: "" }, sources: [source] }), "confirmed", { spec: { sources: [source], destination } }],
    ["out of sync", comparing({}, "OutOfSync"), "its sync status is OutOfSync"],
    ["syncing", { ...healthy, operationState: { phase: "Running" } }, "it is syncing"],
    ["degraded", { ...healthy, health: { status: "Degraded" } }, "its health status is Degraded"],
    ["failing", { ...healthy, conditions: [{ type: "ComparisonError", message: "no such path" }] }, "it reports ComparisonError: no such path"],
  ], { ...NO_SUBRESOURCE, spec: { source, destination } });
});

// biome-ignore format: one case on each line
describe("Flux", () => {
  table("kustomizations.kustomize.toolkit.fluxcd.io", [
    ["new, with the schema's default", { observedGeneration: -1 }, UNSEEN],
    ["stale", { observedGeneration: 1, ...says("Ready=True@1") }, UNSEEN],
    ["at work", { observedGeneration: 2, ...says("Reconciling=True@2", "Ready=Unknown@2") }, "Reconciling is True"],
    ["failing", { observedGeneration: 2, ...says("Ready=False@2:BuildFailed") }, "Ready is False: BuildFailed"],
    ["healthy", { observedGeneration: 2, ...says("Ready=True@2", "Healthy=True@2") }, "confirmed"],
  ]);
  table("helmrepositories.source.toolkit.fluxcd.io", [
    ["new", { observedGeneration: -1 }, UNSEEN],
    ["of the type that is never reconciled", { observedGeneration: -1 }, "assumed", { spec: { type: "oci" } }],
  ]);
});

// biome-ignore format: one case on each line
describe("Strimzi", () => {
  const current = (...texts) => ({ observedGeneration: 2, ...says(...texts) });
  table("kafkas.kafka.strimzi.io", [
    ["new", undefined, UNREPORTED],
    ["stale", { ...current("Ready=True"), observedGeneration: 1 }, UNSEEN],
    ["failing", current("Warning=True", "NotReady=True:TimeoutException"), "NotReady is True: TimeoutException"],
    ["paused", current("ReconciliationPaused=True"), "ReconciliationPaused is True"],
    ["healthy", { ...current("Warning=True", "Ready=True"), listeners: [{ name: "plain" }] }, "confirmed"],
  ]);
  table("kafkanodepools.kafka.strimzi.io", [
    ["healthy, with no condition", { ...current(), replicas: 3 }, "assumed"],
    ["a warning confirms nothing", current("Warning=True"), "assumed"],
  ]);
});

// biome-ignore format: one case on each line
describe("Crossplane", () => {
  table("buckets.s3.aws.upbound.io", [
    ["new", { atProvider: {} }, UNREPORTED],
    ["only synced", says("Synced=True@2"), "Ready is not reported"],
    ["stale", says("Ready=True", "Synced=True@1"), stale("Synced")],
    ["failing to update", says("Ready=True", "Synced=False@2:ReconcileError"), "Synced is False: ReconcileError"],
    ["healthy", says("Ready=True", "Synced=True@2"), "confirmed"],
  ], { spec: { forProvider: {} } });
  table("providers.pkg.crossplane.io", [
    ["new", undefined, UNREPORTED],
    ["only installed", says("Installed=True"), "Healthy is not reported"],
    ["stale", says("Installed=True@1", "Healthy=True@1"), stale("Installed")],
    ["failing", says("Installed=True", "Healthy=False"), "Healthy is False"],
    ["failing to upgrade", says("Installed=False", "Healthy=True"), "Installed is False"],
    ["healthy", says("Installed=True@2", "Healthy=True@2"), "confirmed"],
  ]);
});

test.for([
  "providerconfigs.aws.upbound.io",
  "clusterproviderconfigs.helm.m.crossplane.io",
  "virtualservices.networking.istio.io",
  "authorizationpolicies.security.istio.io",
])("nothing reports on healthy %s, so only their trouble counts", (resource) => {
  expect(judge(resource, undefined)).toBe("assumed");
  expect(judge(resource, says("Reconciled=False"))).toBe("Reconciled is False");
});
