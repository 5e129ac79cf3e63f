import { USE_A_RULE } from "../structural/node.js";

export function runsCode(name: string): string {
  return `the API server cannot run ${name}. ${USE_A_RULE}`;
}

/** `z.custom<T>()` and `v.custom<T>(() => true)` only give a type to any value. */
export function checksNothing(test: unknown): boolean {
  return /^\(\)\s*=>\s*(true|!0)$/.test(String(test));
}

export function changesValue(name: string): string {
  return `${name} changes the value, and the API server stores what it is given. Describe what is stored, and convert it in the controller.`;
}

export function isNoJson(name: string): string {
  return `JSON has no ${name}. Write a string, a number, a list or an object; a time is an ISO string.`;
}

/** The other flags do not change what one test of a pattern finds. */
export function flagsProblem({ source, flags }: Pick<RegExp, "source" | "flags">): string | undefined {
  if (!/[^dgu]/.test(flags)) return undefined;
  return `a CRD's pattern has no flags, as /${source}/${flags} has. Spell them out, as in [a-zA-Z] for "i".`;
}
