import { messageOf } from "./logger.js";

const MOST_CAUSES = 5;
const CAUSED_BY = "; caused by: ";

/** What was thrown, and then each `cause`. */
export function chainOf(thrown: unknown): unknown[] {
  const chain = [thrown];
  for (let last = thrown; last instanceof Error && last.cause !== undefined; last = last.cause) {
    if (chain.length > MOST_CAUSES || chain.includes(last.cause)) break;
    chain.push(last.cause);
  }
  return chain;
}

/** What a row says of a throw. */
export function describeThrow(thrown: unknown): string {
  return [messageOf(thrown), ...causesOf(thrown)].join(CAUSED_BY);
}

/** The fields of a log line, with `causedBy` if the error among them has causes. */
export function withCauses(fields: object): object {
  const causes = causesOf(Object.values(fields).find((value) => value instanceof Error));
  return causes.length === 0 || "causedBy" in fields
    ? fields
    : { ...fields, causedBy: causes.join(CAUSED_BY) };
}

/** Those that the error does not repeat. A cause that is no Error is left out, as it may be a request or a token. */
function causesOf(thrown: unknown): string[] {
  const messages = chainOf(thrown)
    .filter((each) => each instanceof Error)
    .map(messageOf);
  return messages.filter((message, index) => index > 0 && !messages[index - 1]?.includes(message));
}
