import { STATUS_CODES } from "node:http";
import { fromJson } from "../input/json.js";
import { ApiError, type ApiStatus } from "./errors.js";

const MIB = 1024 * 1024;
/** etcd stores at most 1.5 MiB, which JSON's escapes can make six times longer. */
export const EVENT_LIMIT_BYTES = 16 * MIB;
export const RESPONSE_LIMIT_BYTES = 64 * MIB;

export class TooLargeError extends Error {
  override readonly name = "TooLargeError";

  constructor(what: string, limit: number) {
    super(`the server sent ${what} of more than ${limit / MIB} MiB`);
  }
}

/** Takes a response's body piece by piece. Either method may throw, which ends the request. */
export interface BodyReader<T> {
  write(chunk: Buffer): void;
  end(): T;
}

export function textReader<T>(finish: (text: string) => T, limit = RESPONSE_LIMIT_BYTES): BodyReader<T> {
  return bytesReader((bytes) => finish(bytes.toString()), limit);
}

function bytesReader<T>(finish: (bytes: Buffer) => T, limit: number): BodyReader<T> {
  const chunks: Buffer[] = [];
  let size = 0;
  return {
    write(chunk) {
      size += chunk.length;
      if (size > limit) throw new TooLargeError("a response", limit);
      chunks.push(chunk);
    },
    end() {
      return finish(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));
    },
  };
}

/** Hands `reader` the body as it was before the server compressed it. The limit holds for both sizes. */
export function gzipReader<T>(reader: BodyReader<T>, limit = RESPONSE_LIMIT_BYTES): BodyReader<T> {
  return bytesReader((compressed) => {
    if (compressed.length > 0) reader.write(inflate(compressed, limit));
    return reader.end();
  }, limit);
}

function inflate(compressed: Buffer, limit: number): Buffer {
  const { gunzipSync, constants } = process.getBuiltinModule("node:zlib");
  try {
    // The last four bytes claim the size. One buffer that is large enough saves a copy of the whole.
    const claimed = Math.min(compressed.readUInt32LE(compressed.length - 4), limit);
    const chunkSize = Math.max(claimed + 1, constants.Z_DEFAULT_CHUNK);
    return gunzipSync(compressed, { chunkSize, maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE")
      throw new TooLargeError("a response", limit);
    throw new Error("the server's answer is not valid gzip", { cause: error });
  }
}

/** Reads a watch line by line, however the bytes are split. */
export function lineReader(onLine: (line: string) => void, limit = EVENT_LIMIT_BYTES): BodyReader<void> {
  let pieces: Buffer[] = [];
  let size = 0;
  const hold = (piece: Buffer): void => {
    size += piece.length;
    if (size > limit) throw new TooLargeError("a watch event", limit);
    pieces.push(piece);
  };
  return {
    write(chunk) {
      for (let start = 0; start < chunk.length; ) {
        const end = chunk.indexOf(10, start);
        if (end < 0) return hold(chunk.subarray(start));
        let bytes = chunk.subarray(start, end);
        if (size > 0 || bytes.length > limit) {
          hold(bytes);
          bytes = Buffer.concat(pieces);
          [pieces, size] = [[], 0];
        }
        start = end + 1;
        const line = bytes.toString();
        if (line.trim()) onLine(line);
      }
    },
    end() {
      if (size > 0) throw new Error("the watch ended in the middle of an event");
    },
  };
}

export function parseJson(text: string): unknown {
  try {
    return fromJson(text);
  } catch {
    // The parser's message quotes the text, which may be part of a Secret.
    throw new Error("the server's answer is not JSON");
  }
}

/** The error for a response that is not a success. Proxies answer with pages of HTML, not with a Status. */
export function refusal(code: number, body: string, retryAfter?: string): ApiError {
  let status: (ApiStatus & { kind?: string }) | undefined;
  try {
    status = JSON.parse(body);
  } catch {}
  if (status?.kind !== "Status")
    status = { message: `the server answered ${code} ${STATUS_CODES[code] ?? ""}`.trim() };
  // Priority and Fairness refuses in plain text, with the delay in the header alone.
  const retryAfterSeconds = Number(retryAfter || Number.NaN);
  const details = retryAfterSeconds >= 0 ? { retryAfterSeconds, ...status.details } : status.details;
  return new ApiError({ ...status, code, details });
}
