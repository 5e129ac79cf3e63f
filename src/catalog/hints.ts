import { typosBetween } from "../input/validation.js";

interface Hint {
  readonly similar: string | undefined;
  readonly typos: number;
}

const NO_HINT: Hint = { similar: undefined, typos: Number.POSITIVE_INFINITY };

/**
 * For each name that is missing, the installed one that it may be a typo of. A hint is kept until the
 * name in it goes or a closer one comes, so an event that changes no name compares nothing.
 */
export class Hints {
  readonly #installed = new Set<string>();
  readonly #hints = new Map<string, Hint>();

  /** Kept up to date from now until `forget`. */
  of(missing: string): string | undefined {
    let hint = this.#hints.get(missing);
    if (!hint) {
      hint = NO_HINT;
      for (const name of this.#installed) {
        hint = closer(missing, hint, name);
        if (hint.typos === 1) break;
      }
      this.#hints.set(missing, hint);
    }
    return hint.similar;
  }

  forget(missing: string): void {
    this.#hints.delete(missing);
  }

  /** Notes whether a name is installed, and returns the missing names whose hint that changes. */
  set(name: string, installed: boolean): string[] {
    if (installed === this.#installed.has(name)) return [];
    if (installed) this.#installed.add(name);
    else this.#installed.delete(name);
    const changed: string[] = [];
    for (const [missing, hint] of this.#hints) {
      const better = installed ? closer(missing, hint, name) : hint;
      if (better !== hint) this.#hints.set(missing, better);
      else if (hint.similar === name) this.#hints.delete(missing);
      else continue;
      changed.push(missing);
    }
    return changed;
  }

  setAll(installed: ReadonlySet<string>): void {
    for (const name of this.#installed) if (!installed.has(name)) this.set(name, false);
    for (const name of installed) this.set(name, true);
  }
}

/** The names of resources are in lower case, so none is closer than one typo. */
function closer(missing: string, hint: Hint, name: string): Hint {
  if (hint.typos === 1 || name === missing) return hint;
  const typos = typosBetween(missing, name);
  return typos < hint.typos ? { similar: name, typos } : hint;
}
