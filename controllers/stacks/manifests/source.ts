import { isUtf8 } from "node:buffer";

/** Something is wrong with a file. The message names the file and line, and quotes no value. */
export class ManifestError extends Error {
  override readonly name = "ManifestError";
}

/** A file's text, as the parser wants it, and the way from an offset back to a line. */
export class Source {
  readonly text: string;
  /** Some bytes were not UTF-8, and became U+FFFD. */
  readonly lossy: boolean;
  readonly #path: string;
  #last = { offset: 0, line: 1 };

  constructor(path: string, bytes: Uint8Array) {
    // Windows PowerShell redirects output as UTF-16, which kubectl also tells by its BOM.
    const bom = Buffer.from(bytes.subarray(0, 2)).toString("hex");
    const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bom] ?? "utf-8";
    const text = new TextDecoder(encoding)
      .decode(bytes)
      .replace(/\r\n?/g, "\n")
      // Files that were joined with cat keep their BOMs.
      .replace(/\n\uFEFF/g, "\n");
    this.text = text.endsWith("\n") ? text : `${text}\n`;
    this.lossy = encoding === "utf-8" && !isUtf8(bytes);
    this.#path = path;
  }

  /** `file:line`. Cheap while offsets ascend. */
  locate(offset: number): string {
    const end = Math.min(offset, this.text.length - 1);
    let { offset: at, line } = end >= this.#last.offset ? this.#last : { offset: 0, line: 1 };
    for (; at < end; at++) if (this.text[at] === "\n") line++;
    this.#last = { offset: end, line };
    return `${this.#path}:${line}`;
  }

  lineAt(offset: number): string {
    return this.text.slice(this.text.lastIndexOf("\n", offset - 1) + 1, this.text.indexOf("\n", offset));
  }

  error(offset: number, message: string): ManifestError {
    return new ManifestError(`${this.locate(offset)}: ${message}`);
  }
}
