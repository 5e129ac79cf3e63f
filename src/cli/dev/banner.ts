import { delimiter, dirname } from "node:path";
import { DEFAULT_PROBE_URL } from "../flags.js";
import { shellWord } from "../terminal.js";

export interface Ways {
  readonly kubeconfig: string;
  readonly kubectl: string;
  /** Unset if the probe server is off. */
  readonly statusUrl: string | undefined;
}

/** The command that points a shell at the cluster. */
export function exportsFor({ kubeconfig, kubectl }: Omit<Ways, "statusUrl">): string {
  const programs = dirname(kubectl);
  const onPath = process.env.PATH?.split(delimiter).includes(programs);
  return `export KUBECONFIG=${shellWord(kubeconfig)}${onPath ? "" : ` PATH=${shellWord(programs)}:"$PATH"`}`;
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
