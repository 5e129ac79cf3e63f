import { certificateExpiry } from "oncrd/controllers";
import { type Cluster, type RunningManager, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { installableCRD, REAL_CRDS, standInCRD } from "./support/crds.js";

const NAME = "certificates.cert-manager.io";
const DAY = 86_400_000;

let cluster: Cluster;
let running: RunningManager;
beforeAll(async () => {
  cluster = await startCluster();
  running = await cluster.runManager({ controllers: [certificateExpiry] });
});
afterAll(() => cluster?.stop());

describe.for([
  ["stand-in", () => standInCRD(NAME)],
  ["real", REAL_CRDS && (() => installableCRD("cert-manager/cert-manager.io_certificates.yaml"))],
])("with the %s CRD", ([namespace, crd]) => {
  const it = test.skipIf(!crd);

  async function issue(name, leftMs) {
    const spec = { secretName: name, dnsNames: ["example.com"], issuerRef: { name: "example" } };
    await cluster.apply({
      apiVersion: "cert-manager.io/v1",
      kind: "Certificate",
      metadata: { namespace, name },
      spec,
    });
    if (leftMs === undefined) return;
    const notAfter = new Date(Date.now() + leftMs).toISOString().replace(/\.\d+/, "");
    const path = `/apis/cert-manager.io/v1/namespaces/${namespace}/certificates/${name}/status`;
    await cluster.request("PATCH", path, { status: { notAfter } });
    return notAfter;
  }
  const eventsOn = async (name) =>
    (
      await cluster.request(
        "GET",
        `/api/v1/namespaces/${namespace}/events?fieldSelector=involvedObject.name=${name}`,
      )
    ).items;
  const warning = (name, reason) =>
    waitFor(async () => (await eventsOn(name)).find((event) => event.reason === reason));

  beforeAll(async () => {
    if (!crd) return;
    await running.waitForState("certificate-expiry", "waiting", { reason: "CRDNotFound" });
    await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
    await cluster.installCRD(crd());
    await running.waitForState("certificate-expiry", "running");
    return () => cluster.uninstallCRD(NAME);
  });

  it("a Certificate near its expiry gets a warning, and a fresh or unissued one does not", async () => {
    await issue("unissued");
    await issue("fresh", 90 * DAY);
    const notAfter = await issue("near", 3 * DAY);
    expect(await warning("near", "ExpiresSoon")).toMatchObject({
      type: "Warning",
      involvedObject: { kind: "Certificate" },
      message: expect.stringContaining(notAfter),
    });
    expect([...(await eventsOn("unissued")), ...(await eventsOn("fresh"))]).toEqual([]);
  });

  it("warnings come as time passes, with no change to the Certificate", async () => {
    await issue("nearing", 14 * DAY + 1500);
    await issue("ending", 1500);
    expect((await warning("nearing", "ExpiresSoon")).message).toContain("expires at");
    expect((await warning("ending", "Expired")).message).toContain("expired at");
  });
});
