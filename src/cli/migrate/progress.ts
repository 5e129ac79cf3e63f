import { clearLine, cursorTo } from "node:readline";
import { formatCount } from "../wording/text.js";

/** One line that is rewritten in place. It is shown only on a terminal, so that a log gets each step once. */
export class Progress {
  readonly #stream: NodeJS.WriteStream;
  #isShown = false;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  show(what: string, done: number, total: number | undefined): void {
    if (!this.#stream.isTTY) return;
    this.clear();
    const line = `${formatCount(done)}${total ? ` of ${formatCount(total)}` : ""} objects ${what}`;
    // A line that wraps cannot be rewritten.
    this.#stream.write(line.slice(0, (this.#stream.columns || 80) - 1));
    this.#isShown = true;
  }

  clear(): void {
    if (!this.#isShown) return;
    cursorTo(this.#stream, 0);
    clearLine(this.#stream, 0);
    this.#isShown = false;
  }
}
