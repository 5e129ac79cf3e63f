import { startCluster } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { OPERATORS } from "./operators.js";
import { Apps, changes, controllerWith, newCloud } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
await cluster.installCRD(Apps);

describe.for(OPERATORS)("$bug", ({ define, steps = [[{}]], caughtAs }) => {
  function tryWith(hasBug, options) {
    const cloud = newCloud();
    const controllers = [controllerWith(define(hasBug, cloud))];
    return cluster.tryFaults({ controllers, outside: cloud.outside, ...options }, changes(cluster, ...steps));
  }

  test("is caught, and the message says where", async () => {
    const { message } = await tryWith(true).then(
      () => expect.unreachable("it passed"),
      (error) => error,
    );
    for (const pattern of caughtAs) expect(message).toMatch(pattern);
  });

  test("passes once it is corrected", async () => {
    expect((await tryWith(false)).plays).toBeGreaterThan(5);
  });
});
