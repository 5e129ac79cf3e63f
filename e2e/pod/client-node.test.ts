import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { Exec, Log } from "@kubernetes/client-node";
import { defineController, resource } from "oncrd";
import { kubeConfigOf } from "oncrd/client-node";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { IMAGE, oneNodeCluster } from "./support.js";

const NAMESPACE = "client-node";

const cluster = await oneNodeCluster();
afterAll(() => cluster.stop());

test("a controller runs a command in a container with Exec, and reads its log with Log", async () => {
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } });
  onTestFinished(() => cluster.kubectl("delete", "namespace", NAMESPACE, "--wait=false"));
  const container = {
    name: "main",
    image: `${IMAGE.repository}:${IMAGE.tag}`,
    command: ["sh", "-c", "echo started; exec sleep 600"],
  };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace: NAMESPACE, name: "shell" },
    spec: { containers: [container], terminationGracePeriodSeconds: 0 },
  };
  // A pod is refused until its namespace has a service account.
  await expect.poll(() => cluster.apply(pod).catch(String)).toHaveProperty("spec");
  await expect
    .poll(() => cluster.kubectl("logs", "--namespace", NAMESPACE, "shell").catch(String))
    .toBe("started\n");

  let seen: unknown;
  const controller = defineController({
    name: "shell",
    for: resource("pods"),
    async reconcile({ metadata: { namespace, name } }, ctx) {
      const config = kubeConfigOf(ctx);
      const [stdout, stderr, log] = [new PassThrough(), new PassThrough(), new PassThrough()];
      const command = ["sh", "-c", "tr a-z A-Z; hostname >&2; exit 3"];
      const stdin = Readable.from([Buffer.from("hello")]);
      const status = await new Promise((resolve, reject) => {
        new Exec(config)
          .exec(namespace, name, "main", command, stdout, stderr, stdin, false, resolve)
          .catch(reject);
      });
      await new Log(config).log(namespace, name, "main", log);
      seen = { status, stdout: await text(stdout), stderr: await text(stderr), log: await text(log) };
    },
  });
  const operator = await cluster.runManager({ controllers: [controller], namespace: NAMESPACE });
  onTestFinished(operator.stop);
  await expect
    .poll(() => seen)
    .toMatchObject({
      status: { details: { causes: [{ reason: "ExitCode", message: "3" }] } },
      stdout: "HELLO",
      stderr: "shell\n",
      log: "started\n",
    });
});
