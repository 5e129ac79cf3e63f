import { isBuiltIn } from "../kube/built-in.js";
import { splitName } from "../kube/resource.js";
import { messageOf } from "../telemetry/logger.js";
import type { Discovery } from "./discovery/discovery.js";
import { type Entry, succeed } from "./entry.js";
import { type Mode, outageOf } from "./mode.js";

/** All that the catalog has heard of one name. */
export interface Evidence {
  readonly mode: Mode;
  /** What the CRD watcher knows, if anything. */
  readonly crd: Entry | undefined;
  readonly crdError: unknown;
  readonly discovery: Discovery;
  /** Its CRD was deleted, but discovery may still list it. */
  readonly departed: boolean;
}

/** The entry of a name, given the one that it has had so far. */
export function judgeEntry(name: string, previous: Entry, evidence: Evidence): Entry {
  const heard = latest(name, previous, evidence);
  // An outage leaves what was known, but an API that is registered and down is news: it may serve the name.
  if (heard.state === "unknown" && heard.cause && previous.state !== "served") return heard;
  const entry = succeed(previous, heard);
  return entry.state === "unknown" ? { state: "unknown", cause: whyUnknown(name, evidence) } : entry;
}

function latest(name: string, previous: Entry, { mode, crd, discovery, departed }: Evidence): Entry {
  if (isBuiltIn(name) || mode.state === "polling") return discovered(name, previous, discovery);
  if (mode.state === "refused" || !crd) return { state: "unknown" };
  if (crd.state !== "absent" || departed || hasCrd(previous)) return crd;
  // No CRD defines it, but an aggregated API may serve it.
  const entry = discovered(name, previous, discovery);
  const mayBeServed = discovery.entries.length === 0 || discovery.isStale(splitName(name).group);
  return mayBeServed || entry.state === "served" || previous.state === "served" ? entry : crd;
}

function discovered(name: string, previous: Entry, discovery: Discovery): Entry {
  // An answer that may lack versions can start something, but must not stop it.
  const doubtful = previous.state === "served" && !discovery.covers(splitName(name).group);
  return doubtful ? previous : discovery.get(name);
}

function whyUnknown(name: string, { mode, crdError, discovery }: Evidence): string | undefined {
  if (mode.state === "watching" && crdError) return messageOf(crdError);
  const inDoubt = discovery.entries.length > 0 && (isBuiltIn(name) || mode.state === "polling");
  return outageOf(mode) ?? (inDoubt ? "discovery is incomplete" : undefined);
}

/** Whether the entry was read from a CRD. */
export function hasCrd(entry: Entry): boolean {
  return "uid" in entry && Boolean(entry.uid);
}
