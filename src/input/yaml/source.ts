import { isUtf8 } from "node:buffer";
import type { ErrorCode } from "yaml";
import { decodeText, encodingOf } from "../text.js";

/** Something is wrong with a file. The message names the file and line, and quotes no value. */
export class YamlError extends Error {
  override readonly name = "YamlError";
  readonly line: number;
  readonly problem: string;
  /** The parser's name for an error of syntax. */
  readonly code: ErrorCode | undefined;

  constructor(file: string, line: number, problem: string, code?: ErrorCode) {
    super(`${file}:${line}: ${problem}`);
    this.line = line;
    this.problem = problem;
    this.code = code;
  }
}

const STRIDE = 1024;

/** A file's text, as the parser wants it, and the way from an offset back to a line. */
export class Source {
  readonly name: string;
  readonly text: string;
  /** Some bytes were not UTF-8, and became U+FFFD. */
  readonly lossy: boolean;
  /** The number of the line at each multiple of `STRIDE`, as far as has been asked. */
  readonly #lines = [1];

  constructor(name: string, content: Uint8Array | string) {
    const isText = typeof content === "string";
    const text = (isText ? content : decodeText(content))
      .replace(/\r\n?/g, "\n")
      // Files that were joined with cat keep their BOMs.
      .replace(/(^|\n)\uFEFF/g, "$1");
    this.name = name;
    this.text = text.endsWith("\n") ? text : `${text}\n`;
    this.lossy = !isText && encodingOf(content) === "utf-8" && !isUtf8(content);
  }

  /** `file:line`. */
  locate(offset: number): string {
    return `${this.name}:${this.#lineNumberAt(offset)}`;
  }

  lineAt(offset: number): string {
    return this.text.slice(this.text.lastIndexOf("\n", offset - 1) + 1, this.text.indexOf("\n", offset));
  }

  error(offset: number, problem: string, code?: ErrorCode): YamlError {
    return new YamlError(this.name, this.#lineNumberAt(offset), problem, code);
  }

  #lineNumberAt(offset: number): number {
    const end = Math.min(offset, this.text.length - 1);
    const stride = Math.floor(end / STRIDE);
    while (this.#lines.length <= stride) this.#lines.push(this.#count(this.#lines.length - 1, STRIDE));
    return this.#count(stride, end % STRIDE);
  }

  #count(stride: number, length: number): number {
    let line = this.#lines[stride] ?? 1;
    for (let at = 0; at < length; at++) if (this.text[stride * STRIDE + at] === "\n") line++;
    return line;
  }
}
