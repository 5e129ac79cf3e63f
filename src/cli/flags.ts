import { type Command, Option } from "commander";
import { parseDuration } from "../input/duration.js";
import { InputError } from "../input/validation.js";
import { type ManagerOptions, type NameOf, optionChecks } from "../manager/options.js";
import { messageOf } from "../telemetry/logger.js";
import { FLAG_GROUPS } from "./flag-table.js";

type Key = keyof ManagerOptions;

/** Where `oncrd status` and `oncrd explain` ask. */
export const DEFAULT_PROBE_URL = "http://127.0.0.1:8081";

/** The command line is wrong, which ends the process with status 2. */
export class UsageError extends InputError {}

/** What the value of a flag is called in the help, and how it is read. */
const READERS = {
  duration: parseDuration,
  count: (text: string): unknown => (/^\d+$/.test(text) ? Number(text) : text),
  bool: (text: string): unknown => /^(true|1)$/i.test(text) || (/^(false|0)$/i.test(text) ? false : text),
  names: (text: string): string[] => text.split(",").map((name) => name.trim()),
};

const FLAGS = Object.values(FLAG_GROUPS).flat();

/** What a command's help says of a flag of `run` that has another meaning or default there. */
type Rewording = Partial<Record<Key, readonly [help: string, byDefault?: string]>>;

const wordsOf = (option: Key): string =>
  option.replace(/Ms$/, "").replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const flagOf = (option: Key): string => `--${wordsOf(option)}`;
const variableOf = (option: Key): string => `ONCRD_${wordsOf(option).replaceAll("-", "_").toUpperCase()}`;

/** Commander's parser for a flag that may be given several times. */
export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Gives a command these flags of `run`, or all of them under their headings. */
export function addFlags(command: Command, only?: readonly Key[], rewording: Rewording = {}): Command {
  for (const [heading, flags] of Object.entries(FLAG_GROUPS)) {
    for (const [option, value, ...wording] of flags.filter(([each]) => only?.includes(each) ?? true)) {
      const [help, byDefault] = rewording[option] ?? wording;
      // Commander's own default would count as typed, and so win over the flag's variable.
      const flag = new Option(
        `${flagOf(option)} ${value === "bool" ? "[bool]" : `<${value}>`}`,
        byDefault ? `${help} (default: ${byDefault})` : help,
      );
      if (value === "names")
        flag.argParser((name, earlier: string | undefined) => (earlier ? `${earlier},${name}` : name));
      command.addOption(only ? flag : flag.helpGroup(heading));
    }
  }
  return command;
}

/** `--leader-elect=false` is as Go programs take it, but a bare flag must not take the next word as its value. */
export function withExplicitBooleans(argv: readonly string[]): string[] {
  const booleans = FLAGS.filter(([, value]) => value === "bool").map(([option]) => flagOf(option));
  return argv.map((word) => (booleans.includes(word) ? `${word}=true` : word));
}

/** The options that a command's flags and their variables give, and the name under which each was given. */
export function readFlags(command: Command): { options: ManagerOptions; nameOf: NameOf } {
  const options: Record<string, unknown> = {};
  const names = new Map<Key, string>();
  for (const [option, value] of FLAGS) {
    const flag = command.options.find(({ long }) => long === flagOf(option));
    const typed: string | undefined = flag && command.getOptionValue(flag.attributeName());
    // A variable that is empty is one that a template left unset.
    const text = typed ?? (flag && (process.env[variableOf(option)]?.trim() || undefined));
    if (text === undefined) continue;
    const name = typed === undefined ? variableOf(option) : flagOf(option);
    names.set(option, name);
    try {
      options[option] = READERS[value as keyof typeof READERS]?.(text) ?? text;
    } catch (error) {
      throw new UsageError(`${name}: ${messageOf(error)}`);
    }
    for (const each of [options[option]].flat()) asUsage(() => optionChecks[option](each, name));
  }
  return { options, nameOf: (option) => names.get(option) ?? flagOf(option) };
}

/** Runs a check whose failure is the command line's fault. */
export function asUsage<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof InputError ? new UsageError(error.message) : error;
  }
}
