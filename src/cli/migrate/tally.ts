import { counted, formatCount } from "../wording/text.js";

/** Counts the objects that each subject concerns, and keeps the names of the first few. */
export class Tally<Subject> {
  readonly #mostNames: number;
  readonly #rows = new Map<
    string,
    { readonly subject: Subject; readonly names: string[]; count: number; last: string }
  >();

  constructor(mostNames: number) {
    this.#mostNames = mostNames;
  }

  /** An object that is added twice in a row counts once. */
  add(key: string, subject: Subject, name: string): void {
    const row = this.#rows.get(key) ?? { subject, names: [], count: 0, last: "" };
    if (row.last === name) return;
    this.#rows.set(key, row);
    row.last = name;
    if (row.count++ < this.#mostNames) row.names.push(name);
  }

  has(key: string): boolean {
    return this.#rows.has(key);
  }

  subjects(): [key: string, subject: Subject][] {
    return [...this.#rows].map(([key, { subject }]) => [key, subject]);
  }

  /** As in `7 objects: a/b, a/c and 5 more`. */
  describe(key: string): string {
    const { names = [], count = 0 } = this.#rows.get(key) ?? {};
    const more = count > names.length ? ` and ${formatCount(count - names.length)} more` : "";
    return `${counted(count, "object")}: ${names.toSorted().join(", ")}${more}`;
  }
}
