// The server's refusal of an object can quote any of its values, so only its known parts are passed on.
import { ApiError, leavingNamespace } from "../../kube/errors.js";
import { messageOf } from "../../telemetry/logger.js";

const LACKS_RIGHT = /[Uu]ser "[^"]*" cannot \w+ resource "[^"]*" in API group "[^"]*"/;
const DENIED = /^admission webhook "[^"]*" denied|ValidatingAdmissionPolicy '[^']*'/;
const UNANSWERED = /failed calling webhook ("[^"]*")/;
const UNREACHABLE =
  /x509: certificate [\w ]+|no endpoints available|service "[^"]*" not found|connection refused|no route to host|deadline exceeded|could not find the requested resource|\bEOF\b/;

/** Why a request for an object failed, with none of its values. Objects that failed alike get the same text. */
export function causeOf(error: unknown): string {
  if (!(error instanceof ApiError)) return messageOf(error);
  const { code, reason, message, details } = error;
  const [lacking] = LACKS_RIGHT.exec(message) ?? [];
  if (lacking) return `a right is missing: ${lacking}`;
  const [denied] = DENIED.exec(message) ?? [];
  if (denied) return `the ${denied.replace(/ denied$/, "")} denied the write`;
  if (leavingNamespace(error))
    return "the namespace has gone, but not its objects. Create the namespace again";
  const why = UNREACHABLE.exec(message)?.[0];
  const webhook = UNANSWERED.exec(message)?.[1];
  if (webhook) return `the admission webhook ${webhook} did not answer${why ? ` (${why})` : ""}`;
  if (message.includes("conversion webhook"))
    return `the conversion webhook failed (${why ?? "see the log of its pods"})`;
  const { causes = [] } = (details ?? {}) as { causes?: { field?: string }[] };
  const fields = new Set(causes.flatMap(({ field }) => (field && field !== "<nil>" ? field : [])));
  if (code === 422 && fields.size > 0) return `the schema refuses ${[...fields].join(", ")}`;
  return `the server answered ${code} ${reason}`.trim();
}

export const lacksRight = (error: ApiError): boolean => LACKS_RIGHT.test(error.message);
