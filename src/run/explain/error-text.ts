import type { ExplainedError } from "../../definitions/explanation.js";
import { clip } from "../../input/text.js";
import { messageWithoutValues } from "../../kube/client/sent-values.js";
import { chainOf } from "../../telemetry/causes.js";
import { messageOf } from "../../telemetry/logger.js";

const MESSAGE_BYTES = 500;

/** What a history keeps of an error. The error itself may hold anything, and be of any size. */
export function explainError(thrown: unknown): ExplainedError {
  const chain = chainOf(thrown);
  // An error often repeats the message of its cause.
  const textOf = (own: unknown): string =>
    chain.reduce<string>(
      (text, each) => text.replace(messageOf(each), () => messageWithoutValues(each)),
      messageOf(own),
    );
  const [error, ...errorCauses] = chain.map((each) => clip(textOf(each) || "an empty string", MESSAGE_BYTES));
  return errorCauses.length > 0 ? { error, errorCauses } : { error };
}
