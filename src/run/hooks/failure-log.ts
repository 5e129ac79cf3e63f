import { onAbort } from "../../async/signals.js";
import { after } from "../../async/time.js";
import { idOf, type Key } from "../../kube/objects.js";
import { type Logger, messageOf } from "../../telemetry/logger.js";

const SUMMARY_MS = 10_000;
/** How often one error is logged in full before its repeats are only counted. */
const IN_FULL = 10;
/** Errors of more sorts than this at one time count as one sort. */
const MOST_SORTS = 20;
const COMPARED_CHARACTERS = 300;

interface Repeats {
  shown: number;
  /** Those since the last summary, and the latest of them. */
  hidden:
    | { readonly count: number; readonly message: string; readonly key: Key; readonly error: unknown }
    | undefined;
}

/** Logs the failures of one run, and sums up the repeats of each error. It ends when `signal` fires. */
export class FailureLog {
  readonly #sorts = new Map<string, Repeats>();
  readonly #log: Logger;
  #cancelTimer: (() => void) | undefined;

  constructor(log: Logger, signal: AbortSignal) {
    this.#log = log;
    onAbort(signal, () => {
      this.#sumUp();
      this.#cancelTimer?.();
    });
  }

  /** `log` is that of the key's turn. It gets a repeat as a debug line. */
  add(log: Logger, key: Key, message: string, error: unknown): void {
    const own = `${message}: ${withoutParticulars(messageOf(error), key)}`;
    const sort = this.#sorts.has(own) || this.#sorts.size < MOST_SORTS ? own : message;
    const repeats = this.#sorts.get(sort) ?? { shown: 0, hidden: undefined };
    this.#sorts.set(sort, repeats);
    this.#cancelTimer ??= after(SUMMARY_MS, () => this.#sumUp());
    if (repeats.shown < IN_FULL) {
      repeats.shown++;
      log.error(message, { error });
    } else {
      repeats.hidden = { count: (repeats.hidden?.count ?? 0) + 1, message, key, error };
      log.debug(message, { error });
    }
  }

  /** An error that had no repeats to sum up is logged in full when it next comes. */
  #sumUp(): void {
    for (const [sort, repeats] of this.#sorts) {
      if (!repeats.hidden) {
        this.#sorts.delete(sort);
        continue;
      }
      const { count, message, key, error } = repeats.hidden;
      const fields = { repeats: count, latest: idOf(key), error: messageOf(error) };
      this.#log.error(`${message} (${count} more ${count === 1 ? "time" : "times"})`, fields);
      repeats.hidden = undefined;
    }
    this.#cancelTimer?.();
    this.#cancelTimer = this.#sorts.size > 0 ? after(SUMMARY_MS, () => this.#sumUp()) : undefined;
  }
}

/** One error is still one if it names the object, a time or an ID. */
function withoutParticulars(text: string, { namespace, name }: Key): string {
  return text
    .slice(0, COMPARED_CHARACTERS)
    .replace(/\w+(?:[-.]\w+)*/g, (word) =>
      word === name || word === namespace || /\d/.test(word) ? "*" : word,
    );
}
