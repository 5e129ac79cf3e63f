import { DEFAULT_PROBE_URL, UsageError } from "../flags.js";
import { plain } from "../terminal.js";

export interface Target {
  /** Unset, the objects that have a problem are meant. */
  readonly object?: { readonly namespace?: string; readonly name: string };
  readonly url: string;
}

/** Roles have colons in their names, so `HOST:PORT` alone is an address only if no name looks like it. */
const ADDRESS = /:\/\/|^(localhost|[\d.]*|\[.*\]):\d+$/;
const NAME = /^(?:([^/]{1,63})\/)?([^/]{1,1024})$/;

/** Reads the arguments `[[NAMESPACE/]NAME] [URL]`. */
export function targetOf(first: string | undefined, second: string | undefined): Target {
  if (first === undefined || (second === undefined && ADDRESS.test(first)))
    return { url: first ?? DEFAULT_PROBE_URL };
  const [, namespace, name] = (!ADDRESS.test(first) && NAME.exec(first)) || [];
  if (name) return { object: namespace ? { namespace, name } : { name }, url: second ?? DEFAULT_PROBE_URL };
  throw new UsageError(
    `"${plain(first.replace(/[^/]*@/, "***@"))}" is not an object's name. Write NAME or NAMESPACE/NAME, as in shop/web, before the URL.`,
  );
}
