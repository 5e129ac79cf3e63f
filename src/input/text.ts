/** UTF-8, or the UTF-16 that Windows PowerShell redirects output as. kubectl too tells them by the BOM. */
export function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

const ELLIPSIS = "…";

/**
 * At most `maxBytes` of UTF-8, cut between characters and marked if so. The result is always a copy, as
 * V8 keeps the whole of a string alive for the sake of a slice.
 */
export function clip(text: string, maxBytes: number): string {
  const bytes = Buffer.allocUnsafe(maxBytes);
  const fits = Buffer.byteLength(text) <= maxBytes;
  // `write` leaves out a character that does not fit whole.
  const length = bytes.write(text, 0, fits ? maxBytes : maxBytes - Buffer.byteLength(ELLIPSIS));
  return bytes.toString("utf8", 0, length) + (fits ? "" : ELLIPSIS);
}

/** As in `a; b; and 3 more`. */
export function firstFew(items: readonly string[], most: number): string {
  const more = items.length - most;
  return [...items.slice(0, most), ...(more > 0 ? [`and ${more} more`] : [])].join("; ");
}
