import { expect, test } from "vitest";
import { nameCrds, pluralName, Scope } from "./names.js";

test.each([
  ["HTTPRoute", "httproutes", "HTTPRoutes"],
  ["Prometheus", "prometheuses", "Prometheuses"],
  ["GatewayClass", "gatewayclasses", "GatewayClasses"],
  ["BackendTLSPolicy", "backendtlspolicies", "BackendTLSPolicies"],
  ["ClusterDNS", "clusterdnses", "ClusterDNSes"],
  ["K8sGPT", "k8sgpts", "K8sGPTs"],
  ["AWSDNS", "awsdns", "AWSDNS"],
  ["WidgetSet", "widgets", "Widgets"],
  ["NetworkAttachment", "network-attachments", "NetworkAttachments"],
  ["Person", "folk", "Folk"],
  ["my-kind", "mykinds", "MyKinds"],
  ["Model", "3dmodels", "_3dmodels"],
])("the plural of %s, %s, is spelt %s", (kind, plural, name) => {
  expect(pluralName(kind, plural)).toBe(name);
});

/** From `Kind.group version…`. A version with a star is stored, and one with a minus is not served. */
function crd(text) {
  const [name, ...versions] = text.split(" ");
  const [kind, ...group] = name.split(".");
  return {
    spec: {
      group: group.join("."),
      names: { kind, plural: `${kind.toLowerCase()}s` },
      versions: versions.map((each) => ({
        name: each.replace(/[-*]/g, ""),
        served: !each.includes("-"),
        storage: each.includes("*"),
      })),
    },
  };
}

test.each([
  [["A.x.io v1", "B.x.io v1"], "A As, B Bs"],
  [
    ["A.cert-manager.io v1", "A.acme.io v1", "B.acme.io v1"],
    "CertManagerA CertManagerAs, AcmeA AcmeAs, B Bs",
  ],
  [
    ["A.s3.aws.io v1", "A.s3.gcp.io v1", "A.3scale.net v1"],
    "S3AwsA S3AwsAs, S3GcpA S3GcpAs, _3scaleA _3scaleAs",
  ],
  [["A.x.io v1", "A.x.io.uk v1"], "XIoA XIoAs, XIoUkA XIoUkAs"],
  [["A.a-b.io v1", "A.a.b.io v1"], "ABA ABAs, AA AAs"],
  [["Setting.x.io v1", "Settings.y.io v1"], "XSetting XSettings, YSettings YSettingss"],
  [["a-b.x.io v1", "AB.x.io v1"], "AB ABs, AB_2 ABs_2"],
])("%j are called %s", (crds, names) => {
  const named = nameCrds(crds.map(crd), new Scope());
  expect(named.map(({ type, constant }) => `${type} ${constant}`).join(", ")).toBe(names);
});

test.each([
  ["A.x.io v1 -v2", ["As"]],
  ["A.x.io v1 *v1beta1 v2", ["AsV1beta1", "AsV2", "AsV1"]],
  ["A.x.io -*v1 v2alpha1 v1beta1", ["AsV1beta1", "AsV2alpha1"]],
])("the versions of %s are %j, the default first", (text, names) => {
  expect(nameCrds([crd(text)], new Scope())[0].versions.map(({ constant }) => constant)).toEqual(names);
});

test("a kind keeps its name when another's version would have it", () => {
  const [a, other] = nameCrds(["A.x.io *v1 v2", "AV2.x.io v1"].map(crd), new Scope());
  expect([other.type, a.versions[1].type]).toEqual(["AV2", "AV2_2"]);
});
