import { isRecord } from "../validation.js";

/** A key that a mapping has twice. */
export interface Repeat {
  readonly key: string;
  readonly offset: number;
  readonly earlier: unknown;
  readonly later: unknown;
}

const isList = (kind: unknown): boolean => typeof kind === "string" && kind.endsWith("List");
const nameIn = (metadata: unknown): unknown => (isRecord(metadata) ? metadata.name : undefined);

/** The last of two keys wins. Says whether that drops a whole object of `mapping`, which would then be pruned. */
export function dropsObject({ key, earlier, later }: Repeat, mapping: Record<string, unknown>): boolean {
  // Prevents: the second of two joined Lists winning.
  if (key === "items") return isList(mapping.kind);
  if (key === "kind") return isList(earlier) && earlier !== later && "items" in mapping;
  const isObject = "apiVersion" in mapping && "kind" in mapping;
  return key === "metadata" && isObject && nameIn(earlier) !== undefined && nameIn(earlier) !== nameIn(later);
}
