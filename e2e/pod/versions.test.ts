import { ConfigMaps } from "oncrd/kinds";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import type { Cluster } from "../../src/testing/index.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { Reader } from "./reader.js";
import { oneNodeCluster, podsIn, printDiagnosis } from "./support.js";
import { BUSY, greeting, greetings, Traffic, type Version } from "./traffic.js";

// The project of `oncrd init`, taken through its life in order, by the edits and commands that are in the docs.

const NAMESPACE = "my-operator";
const DEPLOYING = "operating/deploying.md";
const SHIPPING = "how-to/ship-a-new-api-version.md";
const REMOVING = "how-to/remove-an-operator.md";
const CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/greetings.example.com";
/** Nobody writes these again after release 1. */
const RESTING = Array.from({ length: 10 }, (_, index) => `resting-${index}`);

// A release builds an image and replaces a pod, while other tests may be using the machine.
vi.setConfig({ testTimeout: 300_000 });

const folder = temporaryFolder();
let cluster: Cluster;
let user: Reader;
let traffic: Traffic;

const childOf = (name) => cluster.get(ConfigMaps, { name: `${name}-greeting` });

/** What holds at the end of each release. */
async function expectRelease(tag: string, served: Version[], stored: Version, hub: Version) {
  await traffic.use(...served);
  const images = async () => (await podsIn(cluster, NAMESPACE)).map(({ spec }) => spec.containers[0].image);
  await expect.poll(images).toEqual([`localhost/my-operator:${tag}`]);
  const { spec, status } = await cluster.request("GET", CRD);
  expect(spec.versions.map(({ name }) => name).sort()).toEqual(served.toSorted());
  expect(spec.conversion.strategy).toBe(served.length > 1 ? "Webhook" : "None");
  expect(status.storedVersions).toEqual([stored]);

  for (const version of served) {
    const { items } = await cluster.request("GET", greetings(version));
    const resting = items.filter(({ metadata }) => RESTING.includes(metadata.name));
    expect(resting.map(({ spec, metadata }) => [spec, metadata.generation])).toEqual(
      RESTING.map((name) => [{ [version === "v1" ? "recipient" : "who"]: name, word: "Hi" }, 1]),
    );
  }
  // The garbage collector cannot look up an owner in a version that has gone.
  await expect
    .poll(() => Promise.all(RESTING.map(childOf)))
    .toMatchObject(
      RESTING.map((name) => ({
        metadata: { ownerReferences: [{ apiVersion: `example.com/${hub}` }] },
        data: { message: `Hi, ${name}!` },
      })),
    );
  expect(traffic.failures.splice(0)).toEqual([]);
}

beforeAll(async () => {
  [cluster, user] = await Promise.all([oneNodeCluster(), Reader.in(folder.path)]);
  traffic = new Traffic(cluster);
});
beforeEach(({ onTestFailed }) => onTestFailed(() => printDiagnosis(cluster, NAMESPACE)));
afterAll(async () => {
  await traffic.stop();
  await Promise.all([cluster.stop(), folder.remove()]);
});

test("release 1 has v1alpha1", async () => {
  await user.follow(DEPLOYING, "The first release");
  expect(await user.follow(DEPLOYING, "Later releases")).toMatch(/1 object checked.*Order: any/s);
  user.define(SHIPPING, "Two shorthands");
  await user.follow(SHIPPING, "Release 1: the starting point");
  for (const name of RESTING)
    await cluster.request(
      "POST",
      greetings("v1alpha1"),
      greeting("v1alpha1", name, { who: name, word: "Hi" }),
    );
  await traffic.start();
  await expectRelease("0.1.0", ["v1alpha1"], "v1alpha1", "v1alpha1");
});

test("release 2 adds v1, with a renamed field", async () => {
  await user.follow(SHIPPING, "Release 2: add v1");
  await expectRelease("0.2.0", ["v1alpha1", "v1"], "v1alpha1", "v1");
});

test("back to release 1", async () => {
  await traffic.use("v1alpha1");
  await user.follow(SHIPPING, "Back to release 1");
  await expectRelease("0.1.0", ["v1alpha1"], "v1alpha1", "v1alpha1");
});

test("forward again", async () => {
  await user.follow(SHIPPING, "Forward again");
  await expectRelease("0.2.0", ["v1alpha1", "v1"], "v1alpha1", "v1");
});

test("release 3 stores v1", async () => {
  await user.follow(SHIPPING, "Release 3: store v1");
  await expectRelease("0.3.0", ["v1alpha1", "v1"], "v1", "v1");
});

test("release 4 drops v1alpha1 and the conversion", async () => {
  await traffic.use("v1");
  await user.follow(SHIPPING, "Release 4: drop v1alpha1");
  await expectRelease("0.4.0", ["v1"], "v1", "v1");
});

test("back to release 3", async () => {
  await user.follow(SHIPPING, "Back to release 3");
  await expectRelease("0.3.0", ["v1alpha1", "v1"], "v1", "v1");
});

test("back to release 2", async () => {
  await user.follow(SHIPPING, "Back to release 2");
  await expectRelease("0.2.0", ["v1alpha1", "v1"], "v1alpha1", "v1");
});

test("the operator has followed the last of all those writes", async () => {
  await traffic.stop();
  expect(traffic.failures).toEqual([]);
  expect(traffic.requests).toBeGreaterThan(1000);
  for (const name of BUSY)
    await expect.poll(async () => (await childOf(name))?.data.message).toBe(traffic.messageOf(name));
});

test("with the operator removed too early, a stuck finalizer is released, and no other", async () => {
  const hello = `${greetings("v1alpha1")}/hello`;
  const finalizers = ["example.com/greeting", "example.com/other"];
  await cluster.request("PATCH", hello, { metadata: { finalizers } });
  await cluster.request("DELETE", hello);
  await user.run("helm uninstall my-operator --namespace my-operator");
  await expect.poll(() => podsIn(cluster, NAMESPACE)).toEqual([]);
  await expect(cluster.request("GET", greetings("v1"))).rejects.toThrow("conversion webhook");

  expect(await user.follow(REMOVING, "Release a stuck finalizer")).toMatch(/hello .*example.com\/greeting/);
  expect((await cluster.request("GET", hello)).metadata.finalizers).toEqual(["example.com/other"]);
  await cluster.request("PATCH", hello, { metadata: { finalizers: null } });
});

test("a clean removal leaves nothing", async () => {
  await user.run("deploy 0.2.0");
  await user.follow(REMOVING, "Remove everything");
  await expect.poll(() => cluster.kubectl("get", "configmaps", "--output=name")).not.toContain("greeting");
  const kinds = "crds,namespaces,clusterroles,clusterrolebindings,validatingwebhookconfigurations";
  expect(await cluster.kubectl("get", kinds, "--output=name")).not.toMatch(/greeting|my-operator/);
});
