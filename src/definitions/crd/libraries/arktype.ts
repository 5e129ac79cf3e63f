import { type Node, REFUSED } from "../structural/node.js";
import { changesValue, flagsProblem, isNoJson, runsCode } from "./problems.js";

/** What ArkType could not write, and the JSON Schema without it. */
interface Gap {
  readonly code: string;
  readonly base?: Node;
  readonly pattern?: string;
  readonly flags?: string;
  readonly unit?: unknown;
  readonly domain?: string;
}

export interface ArkType {
  toJsonSchema(options: { fallback(gap: Gap): Node }): Node;
}

/** By ArkType's own method, because its standard one passes over a morph without asking. */
export function describeArkType(schema: ArkType): Node {
  return schema.toJsonSchema({ fallback });
}

function fallback(gap: Gap): Node {
  const { code, base = {}, pattern = "", flags = "" } = gap;
  if (code === "unit" && gap.unit === undefined) return { enum: [] };
  const problem = code.startsWith("pattern") ? flagsProblem({ source: pattern, flags }) : problemOf(gap);
  return problem ? { ...base, [REFUSED]: problem } : { ...base, allOf: [...(base.allOf ?? []), { pattern }] };
}

function problemOf({ code, domain }: Gap): string {
  if (code === "morph") return changesValue("a morph");
  if (code === "predicate") return runsCode("narrow");
  return isNoJson(domain ?? (code === "date" ? "date" : `such value (ArkType's "${code}")`));
}
