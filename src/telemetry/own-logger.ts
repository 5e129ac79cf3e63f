import { Writable } from "node:stream";
import { inspect } from "node:util";
import winston from "winston";
import { escapeControls, type Logger, type LogOptions, SEVERITIES } from "./logger.js";

type Line = winston.Logform.TransformableInfo;

/** The winston logger of a program that brings none. Its formats escape all text. */
export function ownLogger({ logLevel = "info", logFormat, logStream = process.stderr }: LogOptions): Logger {
  const { format, transports } = winston;
  const asText = logFormat ? logFormat === "text" : "isTTY" in logStream && logStream.isTTY;
  return winston.createLogger({
    levels: SEVERITIES,
    level: logLevel,
    format: format.combine(
      format(withTime)(),
      asText ? format.printf(formatText) : format.json({ deterministic: false }),
    ),
    transports: new transports.Stream({ stream: passingTo(logStream) }),
  });
}

/** winston takes only Node's own streams, and lifts their limit on listeners. */
function passingTo(stream: NodeJS.WritableStream): Writable {
  return new Writable({
    objectMode: "writableObjectMode" in stream && stream.writableObjectMode === true,
    decodeStrings: false,
    write(line, _, done) {
      stream.write(line);
      done();
    },
  });
}

function withTime({ level, message, ...fields }: Line): Line {
  return { time: new Date().toISOString(), level, message, ...fields };
}

function formatText({ time, level, message, stack, ...fields }: Line): string {
  const pairs = Object.entries(fields).map(([name, value]) => ` ${name}=${formatValue(value)}`);
  const line = `${String(time).slice(11, 23)} ${level.toUpperCase().padEnd(5)} ${message}${pairs.join("")}`;
  const frames =
    typeof stack === "string" ? stack.split("\n").filter((each) => each.startsWith("    at ")) : [];
  return [line, ...frames].map(escapeControls).join("\n");
}

function formatValue(value: unknown): string {
  if (typeof value !== "string") return inspect(value, { breakLength: Infinity, compact: true, depth: 4 });
  return /^[^\s"=]+$/.test(value) ? value : JSON.stringify(value);
}
