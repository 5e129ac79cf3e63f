import { type Check, InputError } from "../input/validation.js";
import { withCauses } from "./causes.js";
import {
  escapeControls,
  LOG_LEVELS,
  Log,
  type Logger,
  type LogOptions,
  loggable,
  messageOf,
  SEVERITIES,
  type Write,
} from "./logger.js";
import { ownLogger } from "./own-logger.js";

/** winston and others can say which lines are not worth making. */
type Filtering = Logger & { isLevelEnabled?(level: string): boolean };

/** It does not show the value, as a logger's transports hold their credentials. */
export const checkLogger: Check = (logger, path) => {
  const missing = [...LOG_LEVELS, "child"].find((method) => typeof Object(logger)[method] !== "function");
  if (missing)
    throw new InputError(`${path} has no method "${missing}". It needs debug, info, warn, error and child.`);
};

/** Hands each line to the program's `logger` or else to our own, with the same fields either way. */
export function createLog(options: LogOptions & { readonly logger?: Logger | undefined }): Log {
  const logger: Filtering = options.logger ?? ownLogger(options);
  const { logLevel = options.logger ? "debug" : "info" } = options;
  let hasFailed = false;
  const write: Write = (level, text, fields) => {
    try {
      if (SEVERITIES[level] > SEVERITIES[logLevel] || logger.isLevelEnabled?.(level) === false) return;
      // The format of a program's logger may not escape anything.
      const message = options.logger ? escapeControls(text) : text;
      const shown = loggable(withCauses(fields()));
      // After a "%s" or the like, winston takes the fields for that placeholder's value, and drops them.
      // pino, which has `bindings`, always does.
      if (message.includes("%") || "bindings" in logger) logger.child(shown)[level](message);
      else logger[level](message, shown);
    } catch (error) {
      // No step of a reconcile or of a shutdown may be lost with a line.
      if (!hasFailed)
        process.emitWarning(`the Manager's logger threw, and lines are being lost: ${messageOf(error)}`);
      hasFailed = true;
    }
  };
  return new Log(write, () => ({}), logLevel === "debug");
}
