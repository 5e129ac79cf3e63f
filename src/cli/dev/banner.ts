import { delimiter, dirname } from "node:path";
import { DEFAULT_PROBE_URL } from "../flags.js";

export interface Ways {
  readonly kubeconfig: string;
  readonly kubectl: string;
  /** Unset if the probe server is off. */
  readonly statusUrl: string | undefined;
}

/** The command that points a shell at the cluster. */
export function exportsFor(
  { kubeconfig, kubectl }: Omit<Ways, "statusUrl">,
  path = process.env.PATH,
): string {
  const programs = dirname(kubectl);
  const onPath = path?.split(delimiter).includes(programs);
  return `export KUBECONFIG=${quoted(kubeconfig)}${onPath ? "" : ` PATH=${quoted(programs)}:"$PATH"`}`;
}

export function bannerFor({ statusUrl, ...ways }: Ways): string {
  const isElsewhere = statusUrl && statusUrl !== DEFAULT_PROBE_URL;
  return [
    "The cluster is up. To use it in another terminal:",
    "",
    `  ${exportsFor(ways)}`,
    "",
    ...(statusUrl ? [`The status page is at ${statusUrl}`] : []),
    ...(isElsewhere ? ['That is not the default, so give it to "oncrd status" and "oncrd explain".'] : []),
    "Each save is loaded. Ctrl-C removes the cluster.",
    "",
  ].join("\n");
}

function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
