import type { ClientRequest } from "../../kube/client/options.js";
import { hostOf } from "../../kube/credentials/access.js";
import { queryString } from "../../kube/transport.js";
import type { Attributes } from "../../telemetry/tracing.js";

/** These quote the values of labels and fields, or an object's name, and no span may have a field's value. */
const REDACTED = ["labelSelector", "fieldSelector", "continue"];

/** Where a request goes, by OpenTelemetry's conventions for the span of an HTTP client. */
export function addressOf(server: URL, { path, query = {} }: ClientRequest): Attributes {
  const shown = Object.entries(query).map(([name, value]) => [
    name,
    value && REDACTED.includes(name) ? "REDACTED" : value,
  ]);
  // The origin leaves out a user and a password.
  const base = server.origin + server.pathname.replace(/\/$/, "");
  return {
    "url.full": base + path + queryString(Object.fromEntries(shown)),
    "server.address": hostOf(server),
    "server.port": Number(server.port) || (server.protocol === "https:" ? 443 : 80),
  };
}
