import { isRecord } from "../../../input/validation.js";

export const HIDDEN = "(hidden)";
/** A shorter value would match all over. */
const SHORTEST = 4;

/** The values of all Secrets that the preview has seen. A hook may copy one into another object, or into an error. */
export class Secrets {
  /** Under their first letters, so that a text is read once however many there are. */
  readonly #byHead = new Map<string, Set<string>>();

  /** Takes note of the values in a request's body or in its answer. */
  noteIn(resource: string, body: unknown): void {
    if (resource === "serviceaccounts") this.#add(Object(Object(body).status).token);
    if (resource !== "secrets" || !isRecord(body)) return;
    for (const item of Array.isArray(body.items) ? body.items : []) this.noteIn(resource, item);
    for (const value of Object.values(body.stringData ?? {})) this.#add(value);
    for (const encoded of Object.values(body.data ?? {})) {
      if (typeof encoded !== "string") continue;
      this.#add(Buffer.from(encoded, "base64").toString());
      this.#addForm(encoded);
    }
  }

  /** Whether one of those values is anywhere in this JSON, be it in a text, a number or a key. */
  areIn(value: unknown): boolean {
    if (Array.isArray(value)) return value.some((item) => this.areIn(item));
    if (isRecord(value)) return this.areIn(Object.entries(value));
    if (!["string", "number", "bigint"].includes(typeof value)) return false;
    return this.without(String(value)) !== String(value);
  }

  /** The same text, with each of those values hidden. */
  without(text: string): string {
    let result = "";
    let hiddenUntil = 0;
    for (let at = 0; at < text.length; at++) {
      const length = this.#lengthAt(text, at);
      if (at >= hiddenUntil) result += length > 0 ? HIDDEN : text[at];
      hiddenUntil = Math.max(hiddenUntil, at + length);
    }
    return result;
  }

  /** Of the longest value that begins here. A message may have been cut off within one. */
  #lengthAt(text: string, at: number): number {
    let length = 0;
    for (const value of this.#byHead.get(text.slice(at, at + SHORTEST)) ?? []) {
      let same = SHORTEST;
      while (same < value.length && text[at + same] === value[same]) same++;
      if (same === value.length || text[at + same] === "…") length = Math.max(length, same);
    }
    return length;
  }

  #add(value: unknown): void {
    if (typeof value !== "string") return;
    const forms = [
      value,
      ...value.split("\n").map((line) => line.trim()),
      JSON.stringify(value).slice(1, -1),
    ];
    // As in a URL, and in another Secret.
    forms.push(encodeURIComponent(Buffer.from(value).toString()), Buffer.from(value).toString("base64"));
    for (const form of forms) this.#addForm(form);
  }

  #addForm(form: string): void {
    if (form.length < SHORTEST) return;
    const head = form.slice(0, SHORTEST);
    this.#byHead.set(head, (this.#byHead.get(head) ?? new Set<string>()).add(form));
  }
}
