import { tmpdir } from "node:os";
import { relative } from "node:path";
import { Command } from "commander";
import { afterEach, describe, expect, test, vi } from "vitest";
import { defaultCertDir, settingsOf } from "../manager/options.js";
import { createLog } from "../telemetry/create-log.js";
import { FLAG_GROUPS } from "./flag-table.js";
import { addFlags, readFlags, withExplicitBooleans } from "./flags.js";
import { addOperatorCommands, emptyProgram } from "./operator.js";
import { program } from "./program.js";

afterEach(() => void vi.unstubAllEnvs());

const built = addOperatorCommands(emptyProgram(), { load: async () => [], crds: () => [] });

function helpOf(command: Command) {
  let text = "";
  command.configureOutput({ getOutHelpWidth: () => 80, writeOut: (part) => (text += part) }).outputHelp();
  return text;
}

test("the help begins with init", () => {
  expect(helpOf(program).match(/^ {2}[a-z]+/m)?.[0]).toBe("  init");
});

describe.for([
  ["oncrd", program],
  ["operator.mjs", built],
] as const)("%s", ([, root]) => {
  test("the help fits in 80 columns", () => {
    const lines = [root, ...root.commands].flatMap((command) => helpOf(command).split("\n"));
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
  });

  test.for(root.commands.map((command) => [command.name(), command] as const))(
    "%s has examples, and takes their flags and arguments",
    ([name, command]) => {
      const lines = [...helpOf(command).matchAll(/^ {2}oncrd (.*)/gm)].map(([, line]) => line.split(" "));
      expect(lines).not.toEqual([]);
      for (const [first, ...words] of lines) {
        const withoutAction = new Command().exitOverride();
        for (const option of command.options) withoutAction.addOption(option);
        for (const argument of command.registeredArguments) withoutAction.addArgument(argument);
        readFlags(withoutAction.parse(withExplicitBooleans(words), { from: "user" }));
        expect(first).toBe(name);
      }
    },
  );
});

test("the help of dev states its shorter limit on a stop", () => {
  const dev = program.commands.find((command) => command.name() === "dev");
  expect(helpOf(dev).replace(/\s+/g, " ")).toContain("500ms at a save");
});

describe("the defaults in the help of run", () => {
  const stated = Object.fromEntries(
    Object.values(FLAG_GROUPS).flatMap((flags) =>
      flags.map(([option, , , byDefault]) => [option, byDefault]),
    ),
  );
  /** These depend on a kubeconfig, so the tests that have a cluster pin them. */
  const FROM_KUBECONFIG = ["kubeconfig", "context", "leaderElectionNamespace", "webhookService"];
  const TESTED_BELOW = ["logLevel", "logFormat", "webhookCertDir"];
  const WORDS = { all: undefined, unlimited: Number.POSITIVE_INFINITY, false: undefined };

  function asTyped(option: string, text: string) {
    const command = addFlags(new Command());
    command.setOptionValue(option.replace(/Ms$/, ""), text);
    return readFlags(command).options[option];
  }

  test.for(Object.keys(stated).filter((option) => ![...FROM_KUBECONFIG, ...TESTED_BELOW].includes(option)))(
    "%s has the stated value, in a pod and outside",
    (option) => {
      const [inPod, outside = inPod] = stated[option]?.split(" in a pod, else ") ?? [];
      for (const [host, text] of [
        ["10.0.0.1", inPod],
        ["", outside],
      ]) {
        vi.stubEnv("KUBERNETES_SERVICE_HOST", host);
        expect(settingsOf({})[option]).toBe(text && (text in WORDS ? WORDS[text] : asTyped(option, text)));
      }
    },
  );

  test("the log has the stated level and format", () => {
    const linesOn = (isTTY: boolean) => {
      const lines: string[] = [];
      const log = createLog({ logStream: { isTTY, write: (line) => lines.push(String(line)) } });
      for (const level of ["debug", "info", "warn", "error"]) log[level]("hello");
      return lines;
    };
    const formatOn = (isTTY: boolean) => (linesOn(isTTY)[0].startsWith("{") ? "json" : "text");
    expect(stated.logFormat).toBe(`${formatOn(true)} on a terminal, else ${formatOn(false)}`);
    expect(stated.logLevel).toBe(JSON.parse(linesOn(false)[0]).level);
  });

  test("the certificate is in the stated folder", () => {
    expect(stated.webhookCertDir).toBe(`${relative(tmpdir(), defaultCertDir())} in the temporary folder`);
  });
});
