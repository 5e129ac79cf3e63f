import {
  Composer,
  CST,
  type Document,
  type DocumentOptions,
  type ErrorCode,
  Parser,
  type SchemaOptions,
} from "yaml";
import { lexemesOf, weightOf } from "./lexemes.js";
import type { Rules } from "./rules.js";
import type { Source } from "./source.js";

/** A point at which a reader may let other work run. */
export const PAUSE = Symbol("pause");
const TOKENS_BETWEEN_PAUSES = 10_000;

/** The syntax tree of one document, after the directives that apply to it. */
export type Unit = readonly CST.Token[];

export function* unitsOf(source: Source, rules: Rules): Generator<Unit | typeof PAUSE> {
  // A write that was cut short can leave a run of NULs.
  const control = rules.strict ? source.text.search(/[^\P{Cc}\t\n\x7f-\x9f]/u) : -1;
  if (control >= 0) throw source.error(control, "a control character. Is this a text file, saved as UTF-8?");

  const directives: CST.Directive[] = [];
  let count = 0;
  for (const token of tokensOf(source, rules)) {
    if (token === PAUSE) yield token;
    else if (token.type === "error")
      throw syntaxError(source, token.offset, token.message, "UNEXPECTED_TOKEN");
    else if (token.type === "directive" && !rules.strict) directives.push(token);
    else if (token.type === "document") {
      if (++count > rules.maxDocuments)
        throw source.error(token.offset, `more than ${rules.maxDocuments} documents. Split the file.`);
      yield [...directives.splice(0), token];
    }
  }
}

/** As in kubectl, a key may be repeated. */
export function compose(
  source: Source,
  unit: Unit,
  options: DocumentOptions & SchemaOptions,
): Document.Parsed | undefined {
  // The library's warnings quote the file.
  const composer = new Composer({ ...options, uniqueKeys: false, logLevel: "error" });
  const [document] = withoutStacks(() => [...composer.compose(unit)]);
  const error = document?.errors.find(({ message }) => !kubectlAccepts(message));
  if (error) throw syntaxError(source, error.pos[0], error.message, error.code);
  return document;
}

/** Drives the parser by hand, to refuse a file before it is built and to let controllers run meanwhile. */
function* tokensOf(source: Source, rules: Rules): Generator<CST.Token | typeof PAUSE> {
  const { maxDepth, maxDocumentTokens } = rules;
  const parser = new Parser();
  let count = 0;
  let weight = 0;
  for (const lexeme of lexemesOf(source.text)) {
    const { offset } = parser;
    const finished = lexeme === CST.DOCUMENT ? [...parser.end()] : [];
    for (const token of [...finished, ...parser.next(lexeme)]) {
      if (token.type === "document") weight = 0;
      yield token;
    }
    if (parser.stack.length > maxDepth)
      throw source.error(offset, `nested more than ${maxDepth} levels deep`);
    weight += weightOf(lexeme);
    if (weight > maxDocumentTokens)
      throw source.error(offset, `a document has more than ${maxDocumentTokens} tokens. Split it.`);
    if (count++ % TOKENS_BETWEEN_PAUSES === 0) yield PAUSE;
  }
  yield* parser.end();
}

/** The library goes on after an error, and would make an Error with a stack for each of 400,000 stray commas. */
function withoutStacks<T>(work: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function kubectlAccepts(message: string): boolean {
  return message.startsWith("Comments must be separated");
}

/** What pasting leaves behind, and the parser's own message would not point to. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^\s*```/, "a Markdown code fence. Remove it."],
  [/^\s*\/[/*]/, 'neither YAML nor JSON has such comments. Begin it with "#".'],
  [/(^ *|[:-])\u00a0/, "a no-break space. Replace it with a plain one."],
];

function syntaxError(source: Source, offset: number, message: string, code: ErrorCode): Error {
  const line = source.lineAt(offset);
  return source.error(
    offset,
    PASTED.find(([pattern]) => pattern.test(line))?.[1] ?? withoutQuotation(message),
    code,
  );
}

/** Some of the parser's messages end in a piece of the file, which may be a Secret's value. */
function withoutQuotation(message: string): string {
  if (message.startsWith("Plain value cannot start")) return "a value with this first character needs quotes";
  return message.replace(/(?<=\w): .*|(?<=escape sequence) .*/s, "");
}
