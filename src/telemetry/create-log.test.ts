import { Writable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import winston from "winston";
import { checkLogger, createLog } from "./create-log.js";
import { addLogFields } from "./logger.js";

const logTo = (logger, logLevel) => createLog({ logger, logLevel });

function sink() {
  const lines = [];
  const write = (chunk, _, done) => done(void lines.push(JSON.parse(chunk)));
  return { lines, stream: new Writable({ write }) };
}

function winstonAt(level) {
  const { lines, stream } = sink();
  return {
    lines,
    logger: winston.createLogger({ level, transports: new winston.transports.Stream({ stream }) }),
  };
}

test("winston gets the very fields that our own log shows, and so none of an error's own", async () => {
  const error = Object.assign(new Error("refused"), { config: { token: "hunter2" }, cause: "hunter2" });
  addLogFields(error, { request: "get secrets a/b" });
  const [theirs, ours] = [winstonAt("info"), sink()];
  for (const log of [logTo(theirs.logger), createLog({ logStream: ours.stream })]) {
    const { warn, error: fail } = log.child({ controller: "c" });
    warn("posing", { level: "error", message: "other", absent: undefined });
    warn("no crash", { exception: true });
    fail("failed", error);
    fail("100%done, %s", { error });
  }
  await expect.poll(() => [theirs.lines.length, ours.lines.length]).toEqual([4, 4]);
  expect(theirs.lines).toEqual(ours.lines.map(({ time: _, ...line }) => line));
  expect(theirs.lines[3]).toMatchObject({ controller: "c", error: "refused", request: "get secrets a/b" });
  expect(JSON.stringify(theirs.lines)).not.toContain("hunter2");
});

test("every line is in the stream when its call returns, so an exit loses none", () => {
  const { lines, stream } = sink();
  const log = createLog({ logStream: stream });
  for (let count = 1; count <= 1000; count++) log.info("line", { count });
  expect([lines.length, lines.at(-1).count]).toEqual([1000, 1000]);
});

test("anything with a method `write` can be the stream", () => {
  const written = [];
  createLog({ logStream: { write: (text) => written.push(text) } }).info("seen");
  expect(written).toEqual([expect.stringMatching(/"message":"seen"}\n$/)]);
});

test("the logger's own level decides, also when it changes, and logLevel can only narrow it", async () => {
  const { logger, lines } = winstonAt("info");
  const log = logTo(logger);
  log.debug("unseen");
  logger.level = "debug";
  logTo(logger, "warn").info("unseen");
  log.debug("seen\nonce");
  await expect.poll(() => lines).toEqual([{ level: "debug", message: "seen\\nonce" }]);
});

test("a logger such as pino, which takes no fields after a message, gets them through child", () => {
  const lines = [];
  const pino = (bound) => ({
    bindings: () => bound,
    child: (more) => pino({ ...bound, ...more }),
    info: (msg) => lines.push({ ...bound, msg }),
  });
  logTo(pino({})).child({ controller: "c" }).info("seen", { n: 1 });
  expect(lines).toEqual([{ controller: "c", n: 1, msg: "seen" }]);
});

test("a logger that throws loses its lines, with one warning", () => {
  const warned = vi.spyOn(process, "emitWarning").mockReturnValue();
  onTestFinished(() => warned.mockRestore());
  const log = logTo({ info: () => JSON.parse("") });
  log.info("one");
  log.info("two");
  expect(warned.mock.calls).toEqual([[expect.stringContaining("the Manager's logger threw")]]);
});

test.each([
  [console, "child"],
  [null, "debug"],
  ["debug", "debug"],
])("logger %# is refused for the method that it lacks", (logger, method) => {
  expect(() => checkLogger(logger, "logger")).toThrow(`logger has no method "${method}"`);
});
