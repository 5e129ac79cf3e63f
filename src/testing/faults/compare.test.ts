import { expect, test } from "vitest";
import { differencesOf } from "./compare.js";
import { ignoring, outcomeOf } from "./outcome.js";

const ofOutside = (...values) => differencesOf(values.map((outside) => ({ outside })));

test.for([
  ["equal values", [{ a: 1 }, { a: 1 }, { a: 1 }], []],
  ["another value", [{ a: 1 }, { a: 1 }, { a: 2 }], ["outside.a is 2, and should be 1"]],
  ["a generated value", [{ a: 1 }, { a: 2 }, { a: 3 }], []],
  ["a generated value that is missing", [{ a: 1 }, { a: 2 }, {}], ["outside.a is missing, and should be 1"]],
  ["a field that only one clean play has", [{ a: 1 }, {}, {}], []],
  ["a field too many", [{}, {}, { a: [] }], ["outside.a is [], and should not exist"]],
  [
    "a field under a generated key",
    [{ x: { a: 1 } }, { y: { a: 1 } }, { z: { a: 2 } }],
    ["outside.z.a is 2, and should be 1"],
  ],
  [
    "a generated key that is missing",
    [{ x: 1 }, { y: 1 }, {}],
    ["outside has 0 with a generated name (), and should have 1"],
  ],
  [
    "items in another order",
    [
      [1, 2],
      [1, 2],
      [2, 1],
    ],
    [],
  ],
  [
    "an item twice",
    [
      [1, 2],
      [1, 2],
      [1, 1],
    ],
    ["outside.1 is 1, and should be 2"],
  ],
  [
    "a generated item beside a steady one, in any order",
    [
      ["x", "steady"],
      ["y", "steady"],
      ["steady", "z"],
    ],
    [],
  ],
  [
    "a sorted list of generated IDs that also stand elsewhere",
    [1, 2, 3].map((play) => {
      const [a, b] = [`aaaaaaaa${play}`, `bbbbbbbb${play}`];
      return { a, b, ids: play < 3 ? [a, b] : [b, a] };
    }),
    [],
  ],
  [
    "fields under several generated keys",
    [
      { p: { size: 1 }, q: { size: 2 } },
      { r: { size: 2 }, s: { size: 1 } },
      { t: { size: 1 }, u: { size: 1 } },
    ],
    ["outside.u.size is 1, and should be 2"],
  ],
  ["a list too long", [[1], [2], [3, 4]], ["outside is [3,4], and should be [1]"]],
  ["lists whose length varies", [[1], [1, 2], []], []],
  [
    "a generated key that a field no longer names",
    ["11111111", "22222222", "33333333"].map((id, play) => ({
      id,
      buckets: { [play < 2 ? id : "44444444"]: {} },
    })),
    ["outside.buckets.(the generated name) should be the same as outside.id, and is not"],
  ],
])("%s", ([, values, expected]) => {
  expect(ofOutside(...values)).toEqual(expected);
});

const outcome = (objects, namespace = "play-1", ignore = []) =>
  outcomeOf({ objects }, namespace, ignoring(ignore));

test("namespaces, UIDs, times, generations and the order of conditions are no difference", () => {
  const [first, second] = [1, 2].map((play) => {
    const [namespace, uid] = [`play-${play}`, `${play}0000000-0000-0000-0000-000000000000`];
    const conditions = ["A", "B"].map((type) => ({
      type,
      observedGeneration: play,
      lastTransitionTime: `202${play}-01-01T00:00:00Z`,
    }));
    const status = {
      url: `a.${namespace}.svc/${uid}`,
      conditions: play === 1 ? conditions : conditions.toReversed(),
    };
    return outcome(
      [{ kind: "App", metadata: { namespace, name: "a", uid, generation: play }, status }],
      namespace,
    );
  });
  expect(differencesOf([first, first, second])).toEqual([]);
});

test("a status that lags its generation is a difference", () => {
  const [current, behind] = [2, 1].map((observedGeneration) =>
    outcome([{ kind: "App", metadata: { name: "a", generation: 2 }, status: { observedGeneration } }]),
  );
  expect(differencesOf([current, current, behind])).toEqual([
    'status.observedGeneration of App a is "behind", and should be "current"',
  ]);
});

test.for([[undefined], [{ a: btoa("hunter3") }], [{ a: btoa("hunter2"), b: btoa("hunter4") }]])(
  "no value of a Secret is shown: %j",
  ([data]) => {
    const [clean, actual] = [{ a: btoa("hunter2") }, data].map((data) =>
      outcome([{ kind: "Secret", metadata: { name: "s" }, data }]),
    );
    const differences = differencesOf([clean, clean, actual]);
    expect(differences).toHaveLength(1);
    expect(differences[0]).not.toMatch(/hunter|aHVudGVy/);
  },
);

test("a copy of a Secret's value is not shown either", () => {
  const password = 'hünter"2';
  const data = { password: Buffer.from(password).toString("base64") };
  const [clean, actual] = [{}, { url: `pg://app:${password}@db`, ...data }].map((copies) =>
    outcome([
      { kind: "Secret", metadata: { name: "s", annotations: copies }, data },
      { kind: "ConfigMap", metadata: { name: "c" }, data: copies },
    ]),
  );
  expect(differencesOf([clean, clean, actual])).toEqual([
    "metadata.annotations.url of Secret s should not exist",
    "metadata.annotations.password of Secret s should not exist",
    `data.url of ConfigMap c is "pg://app:<a Secret's value>@db", and should not exist`,
    `data.password of ConfigMap c is "<a Secret's value>", and should not exist`,
  ]);
});

test("objects of two groups with one kind and one name are both compared", () => {
  const [clean, actual] = [1, 2].map((size) =>
    outcome([
      { apiVersion: "example.com/v1", kind: "Service", metadata: { name: "a" }, spec: { size } },
      { apiVersion: "v1", kind: "Service", metadata: { name: "a" } },
    ]),
  );
  expect(differencesOf([clean, clean, actual])).toEqual([
    "spec.size of Service a in example.com/v1 is 2, and should be 1",
  ]);
});

test.for([
  ["status.tries", "App.status.tries", true],
  ["App.status.tries", "App.status.tries", true],
  ["Job.status.tries", "App.status.tries", false],
  ["status.tries", "App.status.triesLeft", false],
  ["spec.items.*.time", "App.spec.items.3.time", true],
  ["metadata.annotations.example.com/a+b", "App.metadata.annotations.example.com/a+b", true],
  ["Job", "Job", true],
])("ignore %s on %s: %s", ([pattern, path, isIgnored]) => {
  expect(ignoring([pattern])(path)).toBe(isIgnored);
});
