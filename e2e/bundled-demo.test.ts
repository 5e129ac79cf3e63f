import { existsSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "oncrd/testing";
import { expect, test } from "vitest";
import { runKubectl } from "../src/testing/kubectl.js";
import { ROOT, runCli, startCli } from "./support/cli.js";

const main = join(ROOT, "demo/run.js");

test("the demo follows CRDs through install, uninstall and reinstall, in a cluster of its own", async () => {
  const { code, stdout, stderr } = await runCli([], { main, env: { USE_EXISTING_CLUSTER: "true" } });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/^install Mirror CRD +mirror +running +\d+ ms$/m);
  expect(stdout).toMatch(/^uninstall ServiceMonitor CRD +service-monitors +waiting CRDNotFound +\d+ ms$/m);
  expect(stdout).toContain("certificate-expiry 1, mirror 1, service-monitors 2, ttl 1, webapp 1");
  expect(stdout).toMatch(
    /has Ingress\n.* has Ingress and HTTPRoute\n +the route is accepted .* has HTTPRoute\n/,
  );
  expect(stdout).toMatch(/^\$ oncrd explain shop[\s\S]*delete ingresses\.networking\.k8s\.io default\/shop/m);
  expect(stdout).toMatch(
    /^\$ oncrd diff [\s\S]*- 1 ServiceMonitor[\s\S]*~ 1 Deployment, which restarts its pods/m,
  );
});

test("with --keep it stays up for kubectl, and Ctrl-C removes the cluster", async () => {
  const demo = startCli(["--keep"], { main });
  const [, KUBECONFIG] = await waitFor(() => /export KUBECONFIG=(\S+)[\s\S]*Ctrl-C/.exec(demo.stdout), {
    timeoutMs: 90_000,
  });
  const from = demo.stdout.length;
  await runKubectl(["apply", "-f", join(ROOT, "demo/crds/certificates.yaml")], {
    KUBECONFIG,
    KUBECACHEDIR: `${KUBECONFIG}-cache`,
  });
  await expect.poll(() => demo.stdout.slice(from)).toMatch(/certificate-expiry +running/);
  expect((await demo.stop("SIGINT")).code).toBe(0);
  expect(existsSync(KUBECONFIG)).toBe(false);
});

test("a wrong flag gets the usage", async () => {
  expect(await runCli(["--kep"], { main })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--keep"),
  });
});
