import { setImmediate } from "node:timers/promises";
import { Composer, CST, type ParsedNode, Parser, type YAMLError } from "yaml";
import { lexemesOf } from "./lexemes.js";
import { MAX_DEPTH, MAX_DOCUMENT_TOKENS, MAX_DOCUMENTS } from "./limits.js";
import type { Source } from "./source.js";

const TOKENS_BETWEEN_PAUSES = 10_000;

/** The root node of each YAML or JSON document in a file. Scalars are left as text. */
export async function* documentsOf(source: Source): AsyncGenerator<ParsedNode> {
  // A write that was cut short can leave a run of NULs.
  const control = source.text.search(/[^\P{Cc}\t\n\x7f-\x9f]/u);
  if (control >= 0) throw source.error(control, "a control character. Is this a text file, saved as UTF-8?");

  const options = { schema: "failsafe", resolveKnownTags: false, uniqueKeys: false, merge: false } as const;
  let count = 0;
  for await (const token of tokensOf(source)) {
    if (token.type === "error") throw syntaxError(source, token.offset, token.message);
    if (token.type !== "document") continue;
    if (++count > MAX_DOCUMENTS)
      throw source.error(token.offset, `more than ${MAX_DOCUMENTS} documents. Split the file.`);
    for (const { errors, contents } of new Composer(options).compose([token])) {
      const error = errors.find((each) => !kubectlAccepts(each));
      if (error) throw syntaxError(source, error.pos[0], error.message);
      if (contents) yield contents;
    }
  }
}

/** Drives the parser by hand, to refuse a file before it is built and to let controllers run meanwhile. */
async function* tokensOf(source: Source): AsyncGenerator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of lexemesOf(source.text)) {
    const finished = lexeme === CST.DOCUMENT ? [...parser.end()] : [];
    for (const token of [...finished, ...parser.next(lexeme)]) {
      if (token.type === "document") count = 0;
      yield token;
    }
    if (parser.stack.length > MAX_DEPTH) {
      throw source.error(parser.offset, `nested more than ${MAX_DEPTH} levels deep`);
    }
    if (++count > MAX_DOCUMENT_TOKENS) {
      throw source.error(parser.offset, `a document has more than ${MAX_DOCUMENT_TOKENS} tokens. Split it.`);
    }
    if (count % TOKENS_BETWEEN_PAUSES === 1) await setImmediate();
  }
  yield* parser.end();
}

function kubectlAccepts({ message }: YAMLError): boolean {
  return message.startsWith("Comments must be separated");
}

/** What pasting leaves behind, and the parser's own message would not point to. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^\s*```/, "a Markdown code fence. Remove it."],
  [/^\s*\/[/*]/, 'neither YAML nor JSON has such comments. Begin it with "#".'],
  [/(^ *|[:-])\u00a0/, "a no-break space. Replace it with a plain one."],
];

function syntaxError(source: Source, offset: number, message: string): Error {
  const line = source.lineAt(offset);
  return source.error(
    offset,
    PASTED.find(([pattern]) => pattern.test(line))?.[1] ?? withoutQuotation(message),
  );
}

/** Some of the parser's messages end in a piece of the file, which may be a Secret's value. */
function withoutQuotation(message: string): string {
  if (message.startsWith("Plain value cannot start")) return "a value with this first character needs quotes";
  return message.replace(/(?<=\w): .*|(?<=escape sequence) .*/s, "");
}
