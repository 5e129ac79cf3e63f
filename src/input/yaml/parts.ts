// This edits the parser's stack, which is why package.json holds `yaml` to one minor version.
import { type CST, isCollection, type ParsedNode, Parser, type YAMLMap, type YAMLSeq } from "yaml";

type Open = CST.BlockMap | CST.BlockSequence | CST.FlowCollection;
type Composed = YAMLMap.Parsed | YAMLSeq.Parsed;

/** The first items of a collection that is still being parsed, as a document of their own. */
export interface Part {
  readonly type: "part";
  readonly document: CST.Token;
}

/**
 * Takes the finished items out of each open collection that has `minLength` characters of them. A syntax tree
 * takes over a hundred times the memory of its text, so a long document's must not be there all at once.
 */
export function* cutParts({ stack }: Parser, minLength: number): Generator<Part> {
  for (const token of stack) {
    if (!("items" in token)) continue;
    // A comment may yet move from the last item of the innermost collection to the one before.
    const finished = token.items.length - (token === stack.at(-1) ? 2 : 1);
    const [first, next] = [token.items[0], token.items[finished]];
    if (!first || !next || finished < 1 || !(offsetOf(next) - offsetOf(first) >= minLength)) continue;
    const isFlow = token.type === "flow-collection";
    if (isFlow && (next.start[0]?.type !== "comma" || token.end.length > 0)) continue;
    // What becomes the first item must have no comma before it, and must say where it begins.
    next.start.splice(0, isFlow ? 1 : 0, { type: "space", offset: offsetOf(next), indent: 0, source: "" });
    yield { type: "part", document: closed(token, token.items.splice(0, finished)) };
  }
}

function offsetOf({ start, key, sep, value }: CST.CollectionItem): number {
  return (start[0] ?? key ?? sep?.[0] ?? value)?.offset ?? Number.NaN;
}

function closed(token: Open, items: Open["items"]): CST.Token {
  const copy = { ...token, items } as Open;
  if (copy.type === "flow-collection") {
    const isMap = copy.start.source === "{";
    copy.end = [{ ...copy.start, type: isMap ? "flow-map-end" : "flow-seq-end", source: isMap ? "}" : "]" }];
  }
  const document: CST.Document = { type: "document", offset: token.offset, start: [] };
  // The parser has work of its own to do when a collection ends.
  const parser = new Parser();
  parser.stack = [document, copy];
  return [...parser.end()][0] ?? document;
}

/** Keeps the items of composed parts until the rest of their collection has come. */
export class Parts {
  /** By the offset of their collection. */
  readonly #earlier = new Map<number, Composed["items"][number][]>();

  add(part: ParsedNode): void {
    if (!isCollection(part)) return;
    const items = this.#earlier.get(part.range[0]) ?? [];
    for (const item of part.items) items.push(item);
    this.#earlier.set(part.range[0], items);
  }

  /** Puts them back before a collection's own. */
  complete(node: Composed): void {
    const earlier = this.#earlier.get(node.range[0]);
    if (!earlier) return;
    this.#earlier.delete(node.range[0]);
    (node as { items: unknown[] }).items = earlier.concat(node.items);
  }
}
