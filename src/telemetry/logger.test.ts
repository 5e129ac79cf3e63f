import { Writable } from "node:stream";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createLog } from "./create-log.js";
import { messageOf } from "./logger.js";

fc.configureGlobal({ seed: 1 });

/** What `write` logs, as text. */
async function logged(options, write) {
  let text = "";
  const logStream = new Writable({
    write(chunk, _, done) {
      text += chunk;
      done();
    },
  });
  write(createLog({ logStream, ...options }));
  await new Promise(setImmediate);
  return text;
}

const json = async (write) => JSON.parse(await logged({ logFormat: "json" }, write));
const hostile = fc.string({
  unit: fc.oneof(
    fc.constantFrom(
      "\n",
      "\r",
      "\u001b[2J",
      "\u009b",
      "\u2028",
      "\0",
      '"',
      "\\",
      " ",
      "=",
      "%s",
      "%j",
      "\n    at ",
    ),
    fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
  ),
});

test("in JSON, any message and field come back unchanged from one line", async () => {
  await fc.assert(
    fc.asyncProperty(hostile, hostile, async (message, value) => {
      const text = await logged({ logFormat: "json" }, (log) => log.info(message, { value }));
      expect(text.split("\n")).toHaveLength(2);
      expect(JSON.parse(text)).toEqual({ time: expect.any(String), level: "info", message, value });
    }),
  );
});

test("in text, no message, name or value can start a line or steer the terminal", async () => {
  await fc.assert(
    fc.asyncProperty(hostile, hostile, hostile, async (message, name, value) => {
      const fields = { [name]: value, nested: { [name]: [value] } };
      const text = await logged({ logFormat: "text" }, (log) => log.info(message, fields));
      expect(text).toMatch(/^[^\p{Cc}\u2028\u2029]+\n$/u);
    }),
  );
});

test("in text, a value cannot pose as another field", async () => {
  const text = await logged({ logFormat: "text" }, (log) => log.warn("hello", { a: "x b=y", c: "plain" }));
  expect(text).toMatch(/^\d\d:\d\d:\d\d\.\d{3} WARN {2}hello a="x b=y" c=plain\n$/);
});

test("in text, an error's message cannot pose as a frame of its stack", async () => {
  const error = new Error("refused\n    at forged (forged.ts:1:1)");
  const [, ...frames] = (await logged({ logFormat: "text" }, (log) => log.error("failed", error))).split(
    "\n",
  );
  expect(frames[0]).toContain("logger.test.ts");
});

test("a field cannot pose as the line's time, level or message", async () => {
  expect(await json((log) => log.info("real", { level: "error", message: "forged", time: 0 }))).toEqual({
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    level: "info",
    message: "real",
    "fields.level": "error",
    "fields.message": "forged",
    "fields.time": 0,
  });
});

test("an error is logged with its stack, as a field or in place of the fields", async () => {
  const error = new Error("broken");
  for (const fields of [error, { error }])
    expect(await json((log) => log.error("failed", fields))).toMatchObject({
      error: "broken",
      stack: error.stack,
    });
});

test.for(["json", "text"])("a cycle and a BigInt do not break a line of %s", async (logFormat) => {
  const cycle = { big: 12345n };
  cycle.self = cycle;
  expect(await logged({ logFormat }, (log) => log.info("odd", { cycle }))).toMatch(
    /odd.*12345.*Circular.*\n$/,
  );
});

test("a child adds its fields, and its methods work on their own", async () => {
  const line = await json((log) => {
    const { info } = log.child({ a: 1, b: 1 }).child({ b: 2, c: 2 });
    info("hello", { c: 3 });
  });
  expect(line).toMatchObject({ a: 1, b: 2, c: 3 });
});

test("a line below the level is not written, and its fields are not made", async () => {
  const makeFields = vi.fn();
  const text = await logged({ logLevel: "warn" }, (log) => log.lazyChild(makeFields).info("quiet"));
  expect([text, makeFields.mock.calls]).toEqual(["", []]);
});

test("anything that is thrown has a message", () => {
  const thrown = [new AggregateError([new Error("a"), "b"]), undefined, Object.create(null), { code: 1 }];
  expect(thrown.map(messageOf)).toEqual(["a; b", "undefined", "[Object: null prototype] {}", "{ code: 1 }"]);
});

test("an error's causes are logged, but for one that it repeats or that is a plain object", async () => {
  const inner = new Error("refused", { cause: { headers: { authorization: "hunter2" } } });
  const error = new Error("no plan", { cause: new Error("query failed: refused", { cause: inner }) });
  const line = await json((log) => log.error("failed", { error }));
  expect(line).toMatchObject({ error: "no plan", causedBy: "query failed: refused" });
  expect(JSON.stringify(line)).not.toContain("hunter2");
});

test("an error with no message is still named", () => {
  expect([new Error(), new TypeError(), new AggregateError([])].map(messageOf)).toEqual(
    ["Error", "TypeError", "AggregateError"].map((name) => `${name} with no message`),
  );
});
