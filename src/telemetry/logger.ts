import { inspect } from "node:util";
import { withUsersFramesFirst } from "./frames.js";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export const LOG_FORMATS = ["text", "json"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFormat = (typeof LOG_FORMATS)[number];

/** Fields for a log line. An Error, as a field or in place of them all, is logged with its stack. */
export type LogFields = object;

export interface Logger {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  /** A logger that adds these fields to every line. */
  child(fields: LogFields): Logger;
}

export interface LogOptions {
  /** Default: `info`. */
  readonly logLevel?: LogLevel | undefined;
  /** Default: `text` on a terminal, else `json`. */
  readonly logFormat?: LogFormat | undefined;
  /** Where lines go. Default: standard error. */
  readonly logStream?: NodeJS.WritableStream | undefined;
}

export type Write = (level: LogLevel, message: string, fields: () => object) => void;

/**
 * Makes its fields when it first writes, so that one for each reconcile costs almost nothing. winston's
 * own child loggers need theirs at once.
 */
export class Log implements Logger {
  readonly #write: Write;
  readonly #makeFields: () => object;
  #fields: object | undefined;
  /** Whether a debug line is worth making. */
  readonly showsDebug: boolean;

  constructor(write: Write, makeFields: () => object, showsDebug = true) {
    this.showsDebug = showsDebug;
    this.#write = write;
    this.#makeFields = makeFields;
  }

  // Getters, so that `const { info } = log` and `.catch(log.error)` work.
  get debug(): Logger["debug"] {
    return this.#at("debug");
  }
  get info(): Logger["info"] {
    return this.#at("info");
  }
  get warn(): Logger["warn"] {
    return this.#at("warn");
  }
  get error(): Logger["error"] {
    return this.#at("error");
  }

  child(fields: LogFields): Log {
    return this.lazyChild(() => fields);
  }

  lazyChild(makeFields: () => object): Log {
    return new Log(this.#write, () => this.#with(makeFields()), this.showsDebug);
  }

  #at(level: LogLevel): Logger["info"] {
    return (message, fields) => this.#write(level, messageOf(message), () => this.#with(fields));
  }

  #with(fields: unknown): object {
    this.#fields ??= this.#makeFields();
    if (fields instanceof Error) return { ...this.#fields, error: fields };
    return { ...this.#fields, ...(typeof fields === "object" ? fields : { detail: fields }) };
  }
}

/** The lower the number, the more severe. */
export const SEVERITIES: Record<LogLevel, number> = { error: 0, warn: 1, info: 2, debug: 3 };

/** No field can pose as a line's time, level or message, and an error gives only what is safe to show. */
export function loggable(fields: object): Record<string, unknown> {
  const shown: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(fields)) {
    const field = isReserved(name, value) ? `fields.${name}` : name;
    if (value !== undefined) shown[field] = value instanceof Error ? messageOf(value) : value;
    if (!(value instanceof Error)) continue;
    shown.stack ??= stackOf(value);
    for (const [own, text] of Object.entries(Reflect.get(value, OWN_FIELDS) ?? {})) shown[own] ??= text;
  }
  return shown;
}

/** winston takes a line with `exception: true` for its own report of a crash, and drops it. */
function isReserved(name: string, value: unknown): boolean {
  return ["time", "level", "message"].includes(name) || (name === "exception" && value === true);
}

const OWN_FIELDS = Symbol("log fields");

/** Gives an error fields for each line that logs it. Its other properties may hold secrets, and are left out. */
export function addLogFields(error: Error, fields: Readonly<Record<string, string>>): void {
  Object.defineProperty(error, OWN_FIELDS, { value: fields, configurable: true });
}

/** An error's stack, in which no line of its message can pose as a frame. The user's own frames come first. */
export function stackOf(error: unknown): string | undefined {
  const stack = error instanceof Error ? error.stack?.replace(error.message, escapeControls) : undefined;
  return stack && withUsersFramesFirst(stack);
}

/** What to say of anything that was thrown. */
export function messageOf(error: unknown): string {
  if (typeof error === "string") return error;
  // Failing to connect to every address of a name gives an AggregateError with no message.
  if (error instanceof AggregateError && !error.message && error.errors.length > 0)
    return error.errors.map(messageOf).join("; ");
  if (error instanceof Error && error.message === "") return `${error.name} with no message`;
  // Code that copies a response onto an Error can leave anything in its message.
  const said: unknown = error instanceof Error ? error.message : error;
  return typeof said === "string" ? said : inspect(said, { depth: 2, breakLength: Infinity });
}

/** Keeps text from a cluster from starting a line of its own, reordering one or steering the terminal. */
export function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
