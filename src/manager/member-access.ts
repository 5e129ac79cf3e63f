import { isDeepStrictEqual } from "node:util";
import { InputError } from "../input/validation.js";
import type { Access } from "../kube/credentials/access.js";
import { accessFromText } from "../kube/credentials/kubeconfig.js";
import { messageOf } from "../telemetry/logger.js";

interface Given {
  readonly kubeconfig: string | undefined;
  /** Whoever can write a Secret must not get to run programs here, or to read this pod's files. */
  readonly trusted: boolean;
}

/** A member's kubeconfig, and either the way to its cluster or why it gives none. */
export type Member = Given &
  ({ readonly access: Access; readonly flaw?: never } | { readonly access?: never; readonly flaw: string });

type Kubeconfigs = ReadonlyMap<string, string | undefined>;

/** The members of both sources, where code wins. A `known` one whose kubeconfig is unchanged is not read again. */
export function readMembers(
  { fromSecrets, fromCode }: { fromSecrets: Kubeconfigs; fromCode: Kubeconfigs },
  known: ReadonlyMap<string, Member>,
): Map<string, Member> {
  const members = new Map<string, Member>();
  for (const [name, kubeconfig] of new Map([...fromSecrets, ...fromCode])) {
    const [last, trusted] = [known.get(name), fromCode.has(name)];
    const isUnchanged = last && last.kubeconfig === kubeconfig && last.trusted === trusted;
    members.set(name, isUnchanged ? last : readMember(name, { kubeconfig, trusted }));
  }
  return members;
}

function readMember(name: string, given: Given): Member {
  const { kubeconfig, trusted } = given;
  try {
    if (name === "host")
      throw new InputError('"host" is the name of the operator\'s own cluster. Rename this one.');
    if (typeof kubeconfig === "string") return { ...given, access: accessFromText(kubeconfig, { trusted }) };
    throw new InputError(
      trusted ? "a kubeconfig must be given as text" : 'the Secret has no key "kubeconfig" or "value"',
    );
  } catch (error) {
    return { ...given, flaw: messageOf(error) };
  }
}

/** A member starts again when this changes, and otherwise goes on with its newest credentials. */
export function identityOf({ access, flaw }: Member): unknown {
  return access ? access.clusterEntry : flaw;
}

export function isSameCluster(one: Access, other: Access): boolean {
  return isDeepStrictEqual(one.clusterEntry, other.clusterEntry);
}
