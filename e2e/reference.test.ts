// The reference pages must name all that the code has, and nothing else. The metrics need a running Manager,
// so their page is checked in manager/probes-and-metrics.test.ts.
import { readFileSync } from "node:fs";
import { type Command, Help } from "commander";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { program } from "../src/cli/program.js";

const read = (path: string) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const codeIn = (text: string) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code);
const sectionOf = (page: string, heading: string) => page.split(`\n## ${heading}\n`)[1].split("\n## ")[0];

/** The cells of the table rows that begin with code. */
const rowsOf = (text: string) =>
  [...text.matchAll(/^\| (`.*) \|$/gm)].map(([, row]) => row.split(" | ").map((cell) => cell.trim()));

const commands = read("docs/reference/commands.md");

test("commands.md has a section for each command", () => {
  const documented = [...commands.matchAll(/^## `oncrd (\w+)`$/gm)].map(([, name]) => name);
  expect(documented).toEqual(program.commands.map((command) => command.name()));
});

/** A command's own table has `[flag, default]`, and a sentence names the flags that it shares with `run`. */
function documentedFlags(name: string): string[][] {
  const text =
    name === "migrate" ? read("docs/reference/migrate.md") : sectionOf(commands, `\`oncrd ${name}\``);
  const own = rowsOf(text)
    .filter(([flag]) => flag.startsWith("`--"))
    .map(([flag, byDefault]) => [codeIn(flag)[0].split(" ")[0], byDefault.replaceAll("`", "")]);
  const shared = codeIn(/also takes these \[flags of `run`\]\S+: ([^.]*)\./.exec(text)?.[1] ?? "");
  const ofRun = shared.length > 0 ? Object.fromEntries(documentedFlags("run")) : {};
  return [...own, ...shared.map((flag) => [flag, ofRun[flag]])];
}

const flagsOf = (command: Command) =>
  command.options.map((option) => [
    option.long,
    /\(default: "?(.*?)"?\)$/.exec(new Help().optionDescription(option))?.[1] ?? "",
  ]);

test.for(program.commands.map((command) => [command.name(), command] as const))(
  "the reference has the flags of %s, with the defaults that its help states",
  ([name, command]) => {
    expect(documentedFlags(name).sort()).toEqual(flagsOf(command).sort());
  },
);

test("chart-values.md has each value that the chart accepts, with its default", () => {
  const leavesOf = (schema, defaults, path: string[]) =>
    schema.properties
      ? Object.entries(schema.properties).flatMap(([name, part]) =>
          leavesOf(part, defaults?.[name], [...path, name]),
        )
      : [[path.join("."), defaults]];
  const actual = leavesOf(
    JSON.parse(read("manifests/chart/values.schema.json")),
    parse(read("manifests/chart/values.yaml")),
    [],
  );
  const documented = rowsOf(read("docs/reference/chart-values.md")).map(([value, byDefault]) => [
    codeIn(value)[0],
    byDefault === "" ? undefined : parse(codeIn(byDefault)[0]),
  ]);
  expect(documented.sort()).toEqual(actual.sort());
});

test("api.md lists each export of oncrd", () => {
  const exported = [...read("src/index.ts").matchAll(/export (?:type )?\{([^}]*)\}/g)].flatMap(
    ([, names]) => names.match(/\w+(?=\s*(,|$))/g) ?? [],
  );
  const page = read("docs/reference/api.md");
  const documented = rowsOf(page.split("\n## ")[0] + sectionOf(page, "Types"))
    .flatMap(([names]) => codeIn(names))
    .map((name) => name.replace(/<.*/, ""));
  expect(documented.sort()).toEqual(exported.sort());
});
