import { CST, Lexer } from "yaml";

const MARKERS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
/** The weight of a space, a line break or the marker before a scalar. */
const BLANK = 1 / 5;
/** Each of these can make a collection or another large node. */
const HEAVY: readonly unknown[] = [
  "flow-seq-start",
  "flow-map-start",
  "seq-item-ind",
  "explicit-key-ind",
  "alias",
  "tag",
];

/**
 * The lexemes of a file, with two liberties that kubectl allows and YAML does not: the further lines of
 * a bracketed or quoted value may be indented anyhow, and JSON objects may follow each other directly.
 */
export function* lexemesOf(text: string): Generator<string> {
  const isJson = /^\s*\{/.test(text);
  let lexemes = new Lexer().lex(text);
  let offset = 0;
  let depth = 0;
  let isAfterValue = false;
  let isScalarText = false;
  let restartedUntil = 0;
  for (let next = lexemes.next(); !next.done; next = lexemes.next()) {
    let lexeme = next.value;
    // The text of a plain or block scalar follows its marker, and may look like anything.
    if (isScalarText) {
      isScalarText = false;
      offset += lexeme.length;
      yield lexeme;
      continue;
    }
    const opens = lexeme === "{" || lexeme === "[";
    if (depth === 0 && (opens || isUnclosedQuote(lexeme)) && offset >= restartedUntil) {
      // A new lexer takes the value for a whole document, which needs no indentation. Once a line, as
      // each begins by reading the line to its end.
      restartedUntil = text.indexOf("\n", offset);
      lexemes = new Lexer().lex(text.slice(offset));
      lexemes.next();
      lexeme = lexemes.next().value ?? lexeme;
    }
    if (isJson && isAfterValue && opens && depth === 0) yield CST.DOCUMENT;
    yield lexeme;

    if (opens) depth++;
    else if (lexeme === "}" || lexeme === "]") depth = Math.max(0, depth - 1);
    else if (lexeme === CST.FLOW_END) depth = 0;
    if (lexeme.trim()) isAfterValue = lexeme === "}";
    isScalarText = lexeme === CST.SCALAR;
    if (!MARKERS.includes(lexeme)) offset += lexeme.length;
  }
}

/** The lexer cuts a quoted scalar short at a line that is indented too little. */
function isUnclosedQuote(lexeme: string): boolean {
  const quote = lexeme[0];
  if (quote !== '"' && quote !== "'") return false;
  return !lexeme
    .slice(1)
    .replace(quote === '"' ? /\\./gs : /''/g, "")
    .endsWith(quote);
}

/** How many tokens a lexeme counts as. One token stands for about 400 bytes of the library's memory. */
export function weightOf(lexeme: string): number {
  const type = CST.tokenType(lexeme);
  if (type === "newline" || type === "scalar") return BLANK;
  let weight = type === "space" ? BLANK : HEAVY.includes(type) ? 2 : 1;
  // The library builds a value line by line, and one in double quotes character by character.
  for (let at = lexeme.indexOf("\n"); at >= 0; at = lexeme.indexOf("\n", at + 1)) weight += 1 / 2;
  return type === "double-quoted-scalar" ? weight + lexeme.length / 12 : weight;
}
