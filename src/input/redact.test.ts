import { expect, test } from "vitest";
import { withoutValues } from "./redact.js";

const long = "k".repeat(5000);
const object = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "db-1234", namespace: "prod" },
  data: { name: Buffer.from("open sesame").toString("base64"), type: "Marzipan" },
  spec: {
    env: [{ name: "PIN", value: 48151623 }],
    short: "pw",
    dashed: "x-y.z",
    quote: 'a"b\\c',
    lines: "first\nsecond",
    long,
    "def!x": null,
    strategy: { type: "Recreate" },
    accessModes: ["ReadWriteOnce"],
    login: { type: "hunter2", password: "Swordfish" },
    args: ["selector", "ordinals", "Never"],
  },
};

test.each([
  ['namespaces "prod" not found', 'namespaces "prod" not found'],
  ['Secret "db-1234" is invalid: a: Required value', 'Secret "db-1234" is invalid: a: Required value'],
  ['.env[name="PIN"].value: expected string, got &{1\n2}', '.env[name="PIN"].value: expected string'],
  ["errors:\n  .a: expected map, got &{x}\n  .b: expected map, got &{y}", ".a: expected map"],
  [
    '[a: Invalid value: "x\\": y": bad, b: Duplicate value: 7]',
    "[a: Invalid value: bad, b: Duplicate value]",
  ],
  [
    'a: Invalid value: core.Spec{Env:[]string{"live}: "}, B:(*int)(nil)}: immutable',
    "a: Invalid value: immutable",
  ],
  ['spec: Forbidden: may not change\n- "live"\n+ "new"', "spec: Forbidden: may not change"],
  ["cannot unmarshal number 48151623, or 4.8151623e+07", "cannot unmarshal number …, or …"],
  ["denied: open sesame is weak", "denied: … is weak"],
  ['denied: "pw" and \'sesam\' aren\'t "strong"', 'denied: "…" and \'…\' aren\'t "strong"'],
  ['denied: a"b\\c or a\\"b\\\\c', "denied: … or …"],
  ["denied: first\nsecond", "denied: …"],
  ["must consist of letters, '-' or '.'", "must consist of letters, '-' or '.'"],
  ["denied at the firstborn", "denied at the firstborn"],
  [`denied: ${long}`, "denied: ……"],
  ["spec.def!x: field not declared in schema", "spec.…: field not declared in schema"],
  ['denied: "hunter2", "Swordfish" or "Marzipan"', 'denied: "…", "…" or "…"'],
  ['denied the request: supported values: "Swordfish"', 'denied the request: supported values: "…"'],
  [
    'a: Unsupported value: "Swordfish": supported values: "Never"',
    'a: Unsupported value: supported values: "Never"',
  ],
  ...[
    "spec.strategy.rollingUpdate: Forbidden: may not be specified when strategy `type` is 'Recreate'",
    'spec.accessModes: Unsupported value: "ReadWriteOnce": supported values: "Always", "Never"',
    'Pod "db-1234" is invalid: [spec.selector: Required value, spec.env[1].name: Duplicate value: "PIN"]',
    "spec: Forbidden: updates for fields other than 'replicas', 'ordinals' and 'selector' are forbidden",
    'roles "a" is forbidden: User "me" cannot patch resource "pw"',
    'roles "a" is forbidden: user "me" (groups=["x"]) is attempting to grant RBAC permissions not currently held:\n{Verbs:["pw"]}',
  ].map((message) => [message, message]),
])("case %#", (message, shown) => {
  expect(withoutValues(message, object)).toBe(shown);
});
