import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { chartValues } from "../../src/cli/build/values.js";
import greeting from "../../templates/controllers/greeting.js";
import { all, grants, render } from "./rendering.js";

const own = parse(readFileSync(new URL("../../templates/values.yaml", import.meta.url), "utf8"));

test("the template's operator is deployed with a Lease, for which its npm start stands by", async () => {
  const objects = await render({ ...chartValues([greeting].flat(), {}).values, ...own });
  const [deployment] = all("Deployment", objects);
  expect(deployment.spec.template.spec.containers[0].args).toContain("--leader-elect");
  expect(grants(objects)["in home"]).toContainEqual(
    expect.objectContaining({ resources: ["leases"], verbs: expect.arrayContaining(["update"]) }),
  );
});

test("the chart refuses more namespaces than the operator would", async () => {
  const namespaces = Array.from({ length: 501 }, (_, index) => `team-${index}`);
  await expect(render({ namespaces })).rejects.toThrow(/namespaces.*500.*Leave it empty/);
});
