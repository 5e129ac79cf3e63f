import type { ExplainedError } from "../../definitions/explanation.js";
import { clip } from "../../input/text.js";
import { messageWithoutValues } from "../../kube/client/sent-values.js";
import { messageOf } from "../../telemetry/logger.js";

const MESSAGE_BYTES = 500;
const MOST_CAUSES = 5;

/** What a history keeps of an error. The error itself may hold anything, and be of any size. */
export function explainError(thrown: unknown): ExplainedError {
  const chain = [thrown];
  for (let last = thrown; last instanceof Error && last.cause !== undefined; last = last.cause) {
    if (chain.length > MOST_CAUSES || chain.includes(last.cause)) break;
    chain.push(last.cause);
  }
  // An error often repeats the message of its cause.
  const textOf = (own: unknown): string =>
    chain.reduce<string>(
      (text, each) => text.replace(messageOf(each), () => messageWithoutValues(each)),
      messageOf(own),
    );
  const [error, ...errorCauses] = chain.map((each) => clip(textOf(each), MESSAGE_BYTES));
  return errorCauses.length > 0 ? { error, errorCauses } : { error };
}
