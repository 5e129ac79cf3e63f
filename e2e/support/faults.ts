import { STATUS_CODES } from "node:http";

export interface StatusFields {
  readonly reason?: string;
  readonly message?: string;
  readonly details?: object;
}

export type Fault =
  | { type: "answer"; code: number; headers: Record<string, string>; body: string }
  | { type: "rewrite"; headers: Record<string, string> }
  | { type: "errorEvent"; status: object }
  | { type: "hold" | "holdResponse" | "reset" | "silence" | "cut" | "end" };

function statusOf(code: number, fields: StatusFields): object {
  const reason = code === 410 ? "Expired" : STATUS_CODES[code]?.replaceAll(" ", "");
  const message = `injected ${code}`;
  return { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message, ...fields };
}

export const faults = {
  /** Answers in the server's place with exactly this. */
  answer: (code: number, body: string, headers: Record<string, string> = {}): Fault => ({
    type: "answer",
    code,
    headers,
    body,
  }),
  /** Refuses as the API server does, with a Status. */
  status: (code: number, fields: StatusFields = {}, headers: Record<string, string> = {}): Fault =>
    faults.answer(code, JSON.stringify(statusOf(code, fields)), {
      "content-type": "application/json",
      ...headers,
    }),
  /** Answers as a load balancer does, with a page. */
  html: (code: number): Fault =>
    faults.answer(code, `<html>\n<body><h1>${code} ${STATUS_CODES[code]}</h1></body>\n</html>\n`, {
      "content-type": "text/html",
    }),
  /** Writes an ERROR event into a 200 response, and ends it. */
  errorEvent: (code: number, fields: StatusFields = {}): Fault => ({
    type: "errorEvent",
    status: statusOf(code, fields),
  }),
  /** Passes the request on with these headers in place of its own. */
  rewrite: (headers: Record<string, string>): Fault => ({ type: "rewrite", headers }),
  /** Keeps the request from the server until it is released. */
  hold: (): Fault => ({ type: "hold" }),
  /** Lets the server answer now, but keeps the answer, or a watch's further events, until released. */
  holdResponse: (): Fault => ({ type: "holdResponse" }),
  /** Resets the request's connection, with any other request on it. */
  reset: (): Fault => ({ type: "reset" }),
  /** Makes the request's connection drop everything for good, without closing. */
  silence: (): Fault => ({ type: "silence" }),
  /** Passes on half of the next event, or of a list's first chunk, and ends the response. */
  cut: (): Fault => ({ type: "cut" }),
  /** Ends a watch cleanly between two events, as the server's timeout does. */
  end: (): Fault => ({ type: "end" }),
};
