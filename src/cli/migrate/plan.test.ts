import { expect, test } from "vitest";
import { plan, podsNeeded } from "./plan.js";
import { wordOrder } from "./wording.js";

/** As in `v1* v2 (v3) @hooks`: v1 is stored, v3 is not served, and the Service "hooks" converts. */
function specOf(text) {
  const [list, service] = text.split(" @");
  const versions = list.split(" ").map((word) => ({
    name: word.replace(/\W/g, ""),
    served: !word.startsWith("("),
    storage: word.includes("*"),
  }));
  const webhook = { clientConfig: { service: { namespace: "ops", name: service } } };
  return { versions, conversion: service ? { strategy: "Webhook", webhook } : { strategy: "None" } };
}

function textOf({ versions, conversion }) {
  const words = versions.map(
    ({ name, served, storage }) => `${served ? name : `(${name})`}${storage ? "*" : ""}`,
  );
  return [...words, ...(conversion.webhook ? [`@${conversion.webhook.clientConfig.service.name}`] : [])].join(
    " ",
  );
}

const installedOf = (text, storedVersions = []) => ({ spec: specOf(text), status: { storedVersions } });
const shown = (step) =>
  `${step.action}${step.isExposed ? "!" : ""} ${step.spec ? textOf(step.spec) : (step.from ?? step.versions)}`;

// biome-ignore format: one case on each line
const CASES = [
  ["v1*", "v1*", []],
  ["v1*", "v1* v2", ["apply v1* v2"]],
  ["v1*", "v1* v2 @a", ["prepare v1* (v2) @a", "probe v1,v2", "apply v1* v2 @a"]],
  ["v1*", "v1 v2* @a", ["prepare v1* (v2) @a", "probe v2,v1", "apply v1 v2* @a", "rewrite v1"]],
  ["v1* v2", "v1* v2 @a", ["prepare! v1* v2 @a", "probe v1,v2"]],
  ["v1* v2 @a", "v1* v2 @b", ["prepare! v1* v2 @b", "probe v1,v2"]],
  ["v1* v2 @a", "v1*", ["unserve v1* (v2) @a", "clear v2", "drop v1*"]],
  ["v1* v2 @a", "v1* (v2) @a", ["unserve v1* (v2) @a", "clear v2"]],
  ["v1* v2 @a", "v1* v2", ["apply v1* v2"]],
  ["v1* v2 @a", "v1 v2* @a", ["probe v2,v1", "apply v1 v2* @a", "rewrite v1"]],
  ["v1* v2 @a", "v1 v2*", ["probe v2,v1", "apply v1 v2* @a", "rewrite v1", "drop v1 v2*"]],
  ["v1* v2 @a", "v2*", ["probe v2", "apply v2* v1 @a", "rewrite v1", "unserve v2* (v1) @a", "clear v1", "drop v2*"]],
  ["v1*", "v2*", ["apply v2* v1", "rewrite v1", "unserve v2* (v1)", "clear v1", "drop v2*"]],
];

test.each(CASES)("from %s to %s", (from, to, steps) => {
  expect(plan({ installed: installedOf(from), wanted: specOf(to), claimed: [] }).map(shown)).toEqual(steps);
});

test.each(CASES)("from %s to %s, a run that begins after any step skips no work on objects", (from, to) => {
  const wanted = specOf(to);
  let installed = installedOf(from, [specOf(from).versions.find(({ storage }) => storage).name]);
  const steps = plan({ installed, wanted, claimed: [] });
  const onObjects = (all) => all.filter(({ action }) => ["rewrite", "clear"].includes(action)).map(shown);
  for (const [index, step] of steps.entries()) {
    if (step.spec) installed = { ...installed, spec: step.spec };
    if (step.action === "rewrite") installed = { ...installed, status: { storedVersions: [step.to] } };
    const rest = steps.slice(index + 1);
    const claimed = rest.find(({ action }) => action === "clear")?.versions ?? [];
    expect(onObjects(plan({ installed, wanted, claimed }))).toEqual(expect.arrayContaining(onObjects(rest)));
  }
  expect(plan({ installed, wanted, claimed: [] })).toEqual([]);
});

test("it does what is left after another tool has applied the CRD", () => {
  const left = (text, stored, claimed) =>
    plan({ installed: installedOf(text, stored), wanted: specOf(text), claimed }).map(shown);
  expect(left("v1 v2* @a", ["v1", "v2"], [])).toEqual(["probe v2,v1", "rewrite v1"]);
  expect(left("v2*", ["v2"], ["v1"])).toEqual(["clear v1"]);
});

test.each([
  ["v1*", "v1* v2 @a", false, true],
  ["v1* v2 @a", "v1*", true, false],
  ["v1* v2 @a", "v1 v2* @a", false, false],
  ["v1 v2 v3* @a", "v2 v3* @a", true, false],
  ["v1 v2* @a", "v2* v3 @a", true, true],
  ["(v1) v2* @a", "v2* v3 @a", false, true],
  ["v1 v2*", "v2*", false, false],
])("from %s to %s, the old pods are needed: %s, and the new ones: %s", (from, to, old, fresh) => {
  expect(podsNeeded(specOf(from), specOf(to))).toEqual({ old, new: fresh });
});

test.each([
  [[["any", "create"], ["pods first"]], "any"],
  [
    [
      ["any", "create"],
      ["pods first", "apply"],
    ],
    "pods first",
  ],
  [
    [
      ["migrate first", "drop"],
      ["pods first", "apply"],
    ],
    "migrate first",
  ],
  [
    [
      ["migrate first", "drop"],
      ["pods first", "prepare"],
    ],
    "split",
  ],
])("the order for %j is %s", (crds, order) => {
  const judgements = crds.map(([order, ...actions]) => ({
    name: "a",
    order,
    steps: actions.map((action) => ({ action })),
  }));
  expect(wordOrder(judgements)).toEqual([expect.stringContaining(`Order: ${order}.`)]);
});
