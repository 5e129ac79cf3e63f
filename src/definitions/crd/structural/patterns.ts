import { unlessThrows } from "../../../input/unless-throws.js";
import { type Place, refuse, USE_A_RULE } from "./node.js";

const MOST_REPEATS = 1000;
const ESCAPE = String.raw`\\u[dD][89abAB]\w\w\\u\w{4}|\\u\{\w+\}|\\u\w{4}|\\[pP]\{[^}]*\}|\\x[\da-fA-F]{2}|\\[^]`;
const TOKEN = new RegExp(
  String.raw`${ESCAPE}|\[(?:\\[^]|[^\]])*\]|\(\?<?[=!]|\(\?<\w+>|\{\d+(?:,\d*)?\}|[^]`,
  "gu",
);
const IN_CLASS = new RegExp(String.raw`${ESCAPE}|(?<!^)\[`, "gu");
/** The opening of a class, or one of its members, which may be a range. */
const MEMBER = new RegExp(String.raw`^\[\^?|\\[dDwWsS]|(${ESCAPE}|[^])(?:-(${ESCAPE}|[^\]]))?`, "gu");

/** A pattern as RE2 reads it, which is what the API server runs. Plain JSON Schema may use RE2's own syntax. */
export function goPattern(source: string, at: Place): string {
  const fail = (what: string): never =>
    refuse(
      at,
      `the API server's patterns (RE2) have no ${what}, which /${source}/ uses. Do without it. ${USE_A_RULE.replace("Write", "Or write")}`,
    );
  const tokens = source.match(TOKEN) ?? [];
  if (mostRepeats(tokens) > MOST_REPEATS) fail(`counts above ${MOST_REPEATS}, nested ones multiplied`);
  if (!isWellFormed(tokens)) refuse(at, `/${source}/ is no valid pattern. Check its brackets and repeats.`);
  const converted = tokens.map((token, index) => {
    if (/^\(\?<?[=!]/.test(token)) return fail("lookahead or lookbehind");
    // Kubernetes 1.29 knows only another spelling of a group's name.
    if (token.startsWith("(?<")) return "(";
    if (token === "[^]") return "[\\s\\S]";
    // To RE2, a bracket at the start of a class is a member.
    if (
      token === "[]" &&
      (at.vendor ||
        !tokens
          .slice(index + 1)
          .join("")
          .includes("]"))
    )
      return fail("empty class");
    if (token.startsWith("\\"))
      return goEscape(token, at) ?? fail(/^\\[1-9k]/.test(token) ? "backreferences" : token);
    if (!token.startsWith("[")) return token;
    return withPlainHyphens(token).replace(IN_CLASS, (part) => {
      if (/^\\[ABzQE]$/.test(part)) return fail(`${part} in a class`);
      if (part === "[") return at.vendor ? "\\[" : part;
      return part === "\\b" ? "\\x08" : (goEscape(part, at) ?? fail(part));
    });
  });
  return converted.join("");
}

/** A pattern of a CRD as JavaScript reads it, unless it has syntax that only RE2 knows. */
export function jsPattern(source: string): RegExp | undefined {
  if (source.includes("[:")) return undefined;
  const tokens = source.replaceAll("\\x{", "\\u{").match(TOKEN) ?? [];
  // With the flag "u", a sign that is no syntax must be spelled as a code.
  const asCode = (sign: string): string => `\\x${sign.charCodeAt(0).toString(16)}`;
  const spelled = tokens.map((token) => {
    if (["]", "{", "}"].includes(token)) return asCode(token);
    return token.replace(
      /(\\[dDwWsS])-|\\([ -/:-@[-`{-~])/g,
      (_, set = "", sign = "-") => set + asCode(sign),
    );
  });
  return unlessThrows(() => new RegExp(spelled.join(""), "u"));
}

/** In `[.-\w]`, JavaScript takes the hyphen for itself, and RE2 for a range with no end. */
function withPlainHyphens(set: string): string {
  return set.replace(MEMBER, (member, from: string, to = "") =>
    /^\\[dDwWsSpP]/.test(to) ? `${from}\\-${to}` : member,
  );
}

/** A pattern in plain JSON Schema is only a text. JavaScript can judge its outline, without what only RE2 reads. */
function isWellFormed(tokens: readonly string[]): boolean {
  if (tokens.includes("\\Q")) return true;
  const outline = tokens
    .map((token) => (/^([\\[].|[$^]$)/su.test(token) ? "a" : token))
    .join("")
    .replace(/\(\?[imsU-]+\)/g, "")
    .replace(/\(\?([imsU-]+:|P<\w+>)/g, "(");
  return unlessThrows(() => new RegExp(outline)) !== undefined;
}

function goEscape(token: string, { vendor }: Place): string | undefined {
  if (/^\\u./.test(token)) {
    const units = token.match(/[\da-f]+/gi)?.map((digits) => Number.parseInt(digits, 16)) ?? [];
    return `\\x{${String.fromCodePoint(...units)
      .codePointAt(0)
      ?.toString(16)}}`;
  }
  if (/^\\p\{/i.test(token)) {
    const script = token.replace(/\{(Script|sc)=(?=\w{3}(?:\w\w+)?\}|\w{4}\})/, "{");
    const category = token.replace(/\{(General_Category|gc)=/, "{");
    if (/\{[LMNPSZC][a-z]?\}$/.test(category)) return category;
    return script !== token || !vendor ? script : undefined;
  }
  const isShared = /^\\([dDwWsSbBfnrtv0]|x..|[ -/:-@[-`{-~])$/.test(token);
  return isShared || (!vendor && /^\\[aAzQEpPx]$/.test(token)) ? token : undefined;
}

/** RE2 unrolls each count, and so limits their product. */
function mostRepeats(tokens: readonly string[]): number {
  const groups = [1];
  let last = 1;
  for (const token of tokens) {
    if (token.startsWith("(")) groups.push(1);
    if (token === ")" && groups.length > 1) last = groups.pop() as number;
    else last = /^\{\d/.test(token) ? last * Math.max(1, ...(token.match(/\d+/g) ?? []).map(Number)) : 1;
    groups.push(Math.max(groups.pop() as number, last));
  }
  return Math.max(...groups);
}
