import { inspect } from "node:util";
import { expect, test } from "vitest";
import { isInteractive, runPlugin } from "./exec-plugin.js";

test.for([
  [undefined, true, true],
  [undefined, false, false],
  ["IfAvailable", true, true],
  ["IfAvailable", false, false],
  ["Never", true, false],
  ["Always", true, true],
] as const)(
  "interactiveMode %s, with a terminal %s, gets standard input: %s",
  ([mode, hasTerminal, gets]) => {
    expect(isInteractive(mode, hasTerminal)).toBe(gets);
  },
);

test.for([
  ["its answer is over 1 MiB", { command: "yes", args: ["s3cret"] }],
  ["its answer is not a JSON object", { command: "echo", args: ['{"status":{"token":"s3cret"'] }],
  ["must be PEM", { command: "echo", args: ["status: { clientCertificateData: a, clientKeyData: s3cret }"] }],
  ["it ended with SIGTERM", { command: "sh", args: ["-c", "echo s3cret; kill $$"] }],
  ["it cannot be run (EACCES)", { command: "/dev/null", args: ["s3cret"] }],
  ["it cannot be run (ERR_INVALID_ARG_VALUE)", { command: "echo", env: [{ name: "A", value: "s3cret\0" }] }],
  ["from login …: it is not installed", { command: "login --password=s3cret" }],
] as const)("a plugin's failure quotes no secret: %s", async ([why, exec]) => {
  const error = await runPlugin(exec, {}, undefined, undefined).catch((thrown) => thrown);
  expect(error.message).toContain(why);
  expect(inspect(error, { showHidden: true })).not.toContain("s3cret");
});

test("a variable that was put in the command is not shown", async () => {
  await expect(runPlugin({ command: "TOKEN=hunter2 plugin" }, {})).rejects.toThrow(
    "cannot get credentials from TOKEN=…: it is not installed.",
  );
});
