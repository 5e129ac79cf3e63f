import type {
  ExplainedCause,
  ExplainedLoop,
  ExplainedRead,
  ExplainedWrite,
} from "../../definitions/explanation.js";
import { counted, joined } from "./text.js";

const ANSWERS: Readonly<Record<number, string>> = {
  200: "OK",
  201: "Created",
  202: "Accepted",
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  409: "Conflict",
  422: "Invalid",
  429: "Too Many Requests",
  500: "Internal Error",
  503: "Unavailable",
  504: "Timeout",
};

export function objectName({ namespace, name }: Pick<ExplainedCause, "namespace" | "name">): string {
  return joined("/", namespace, name);
}

/** Clauses that can follow "because". An object that is owned, and also watched or read, is named once. */
export function describeCauses(causes: readonly ExplainedCause[]): string[] {
  const eventOf = ({ resource, namespace, name, event }: ExplainedCause): string =>
    [resource, namespace, name, event].join(" ");
  const owned = new Set(causes.filter(({ type, name }) => type === "owned" && name).map(eventOf));
  return causes.filter((cause) => cause.type === "owned" || !owned.has(eventOf(cause))).map(describeCause);
}

function describeCause(cause: ExplainedCause): string {
  const { type, resource, event = "changed", fields = [], own } = cause;
  const happened = (subject: string, what: string): string => {
    const clause = own ? `this controller ${what} ${subject}` : `${subject} was ${what}`;
    return joined(": ", clause, fields.join(", "));
  };
  switch (type) {
    case "created":
    case "changed":
    case "deleted":
      return happened("it", type);
    case "owned":
    case "watched":
      return happened(
        resource ? joined(" ", `the ${type}`, resource, objectName(cause)) : `another ${type} object`,
        event,
      );
    case "read":
      if (!cause.name) return "something that it had read may have changed";
      return happened(`the ${resource} ${objectName(cause)} that it reads`, event);
    case "listed":
      return "it was there when the controller started";
    case "requeue":
      return "an earlier call asked for a requeue";
    case "retry":
      return "the call before failed";
    case "resync":
      return "every object is reconciled at a resync";
    case "enqueued":
      return "the controller's code enqueued it";
    case "kind":
      return `${resource ?? "an optional kind"} came, went or changed`;
    default:
      // From a newer oncrd.
      return type;
  }
}

/** As in `patch widgets.example.com/status shop/web`. */
export function describeRequest(write: ExplainedWrite): string {
  return joined(" ", write.verb, joined("/", write.resource, write.subresource), objectName(write));
}

/** A clause to follow a loop's fields, if someone else has a part in it. */
export function describeLoopWriter({ changedBy, manager }: ExplainedLoop): string {
  if (changedBy === "admission") return ", which a mutating webhook or the API server sets";
  if (changedBy !== "writer") return "";
  return `, which ${manager ? `the field manager ${JSON.stringify(manager)}` : "another writer"} changes again`;
}

/** As in `need secrets shop/admin: not found`, or `list roles.example.com in shop by spec.server: 2 objects`. */
export function describeRead({ verb, resource, namespace, name, by, found }: ExplainedRead): string {
  if (verb !== "list") {
    const answer = found === undefined ? "no answer" : found > 0 ? "found" : "not found";
    return `${verb} ${resource} ${objectName({ namespace, name })}: ${answer}`;
  }
  const request = joined(" ", "list", resource, namespace && `in ${namespace}`, by && `by ${by.join(", ")}`);
  return `${request}: ${found === undefined ? "no answer" : counted(found, "object")}`;
}

export function describeWrite(write: ExplainedWrite): string {
  const { code } = write;
  return `${describeRequest(write)}: ${code ? joined(" ", `${code}`, ANSWERS[code]) : "no answer"}`;
}
