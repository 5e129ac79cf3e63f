// The server, a policy or a webhook may quote any value of an object, and any value may be a credential.
import { isRecord } from "./validation.js";

const HIDDEN = "…";
const MAX_LENGTH = 1000;
/** A shorter value is hidden only where it is quoted, as it would match all over the message. */
const SHORTEST = 4;
/** How much of a value is looked for. */
const HEAD = 64;

/** These name the rights that are lacking, which a Role's own values would hide. */
const LACKS_RIGHTS = /^\S+ "[^"]*" is forbidden: [Uu]ser "[^"]*" (cannot |.* is attempting to grant RBAC)/;
const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
/** What may be a piece of a value: anything in quotes, and a word with a digit. */
const PIECE = new RegExp(String.raw`${STRING}|(?<!\w)'[^']*'|\b(?=\w*\d)\w{${SHORTEST},}`, "g");

/** Fields that choose among a schema's constants, and the form that the API's conventions give those. */
const ENUM_FIELD =
  /^(type|kind|protocol|scheme|operator|effect|medium|clusterIP|sessionAffinity)$|[a-z](Type|Policy|Mode)s?$/;
const CONSTANT = /^[A-Z][A-Za-z]{1,30}$/;
/** Where the server speaks of its schema: the path of a field, an enum's values, and the fields that may change. */
const SCHEMA = new RegExp(
  [
    String.raw`(?<=is invalid: \[?|, )[A-Za-z]+(?:\.[A-Za-z]+|\[\d+\])*(?=: (?:(?:Required|Invalid|Unsupported|Duplicate) value|Forbidden))`,
    `(?<=: supported values: )${STRING}(?:, ${STRING})*`,
    "(?<=for fields other than )(?:'[A-Za-z.]+'(?:,? and |, )?)+",
  ].join("|"),
  "g",
);

/**
 * The server's words about an object or a patch, with the fields and the causes but none of the values.
 * `known` are names that say which object is meant, where it does not say so itself.
 */
export function withoutValues(message: string, object: unknown, known: readonly unknown[] = []): string {
  if (LACKS_RIGHTS.test(message)) return message;
  const { values, names } = contentsOf(isRecord(object) ? object : {}, known);
  const text = withoutQuotations(message, names);
  const shown = text.slice(0, MAX_LENGTH + HEAD);
  const isHidden = new Array<boolean>(shown.length).fill(false);

  for (const value of values) {
    if (value.length < SHORTEST || names.has(value)) continue;
    const head = value.slice(0, HEAD);
    for (let at = shown.indexOf(head); at >= 0; at = shown.indexOf(head, at + 1)) {
      if (!isWithinWord(shown, at) && !isWithinWord(text, at + value.length)) {
        isHidden.fill(true, at, at + value.length);
      }
    }
  }
  const all = [...values].join("\n");
  const nameWords = new Set([...names].flatMap((name) => name.split(/\W/)));
  // A quotation that is cut off at the end is closed, to be found like any other.
  for (const { 0: piece, index } of `${shown}"`.matchAll(PIECE)) {
    const quotes = /^["']/.test(piece) ? 1 : 0;
    const inner = piece.slice(quotes, piece.length - quotes);
    if (/^\W$/.test(inner) || names.has(inner) || nameWords.has(inner) || !all.includes(inner)) continue;
    isHidden.fill(true, index + quotes, index + quotes + inner.length);
  }
  // A webhook's words may look like the server's, and have a value in any place.
  if (!/denied (the )?request/.test(shown))
    for (const { 0: words, index } of shown.matchAll(SCHEMA))
      isHidden.fill(false, index, index + words.length);
  const kept = isHidden
    .slice(0, MAX_LENGTH)
    .map((hide, at) => (hide ? (isHidden[at - 1] ? "" : HIDDEN) : shown[at]));
  return kept.join("") + (text.length > MAX_LENGTH ? HIDDEN : "");
}

const isWithinWord = (text: string, at: number): boolean =>
  at > 0 && /^[a-z]{2}$/i.test(text.slice(at - 1, at + 1));

/** Drops what the server quotes in Go's notation, which can also hold values that only the cluster has. */
function withoutQuotations(message: string, names: ReadonlySet<string>): string {
  // Further lines are a diff, or further errors of the same sort.
  const [line = ""] = message.replace(/errors:\n\s*/, "").split("\n", 1);
  const text = line.replace(/(expected [^,]*), got .*/s, "$1");
  const lead = /(?:(?:Invalid|Unsupported|Duplicate) value|Not found): /g;
  let result = "";
  let from = 0;
  for (let found = lead.exec(text); found && result.length <= MAX_LENGTH; found = lead.exec(text)) {
    const end = endOfValue(text, lead.lastIndex);
    const quoted = /^"([\w.-]+)"$/.exec(text.slice(lead.lastIndex, end))?.[1];
    result += text.slice(from, quoted && names.has(quoted) ? end : lead.lastIndex - ": ".length);
    from = end;
    lead.lastIndex = from;
  }
  return result + text.slice(from);
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  let isQuoted = false;
  for (let at = start; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === "\\") at++;
    else if (character === '"') isQuoted = !isQuoted;
    else if (isQuoted) continue;
    else if ("{[(".includes(character)) depth++;
    else if ("}])".includes(character) && --depth < 0) return at;
    else if (depth === 0 && /^[:,] /.test(text.slice(at, at + 2))) return at;
  }
  return text.length;
}

function isNoSecret(field: string, value: unknown): boolean {
  if (field === "name") return typeof value === "string";
  return (
    ENUM_FIELD.test(field) && [value].flat().every((each) => typeof each === "string" && CONSTANT.test(each))
  );
}

/** `values` in each form that they may be quoted in. `names` say which field, object or constant is meant. */
function contentsOf(
  object: Record<string, unknown>,
  known: readonly unknown[],
): Record<"values" | "names", Set<string>> {
  const values = new Set<string>();
  const namespace = isRecord(object.metadata) && object.metadata.namespace;
  const names = new Set(
    [object.apiVersion, object.kind, namespace, ...known].filter((each) => typeof each === "string"),
  );
  const addText = (text: string): void => {
    values.add(text).add(JSON.stringify(text).slice(1, -1));
    // A message is cut at its first line break.
    values.add(text.trim().split("\n", 1)[0] ?? "");
  };

  function add(value: unknown, isData: boolean): void {
    if (typeof value === "string") addText(value);
    else if (typeof value === "bigint") values.add(String(value));
    else if (typeof value === "number") {
      values.add(String(value)).add(value.toExponential().replace(/(?<=e[+-])\d$/, "0$&"));
    } else if (Array.isArray(value)) for (const item of value) add(item, isData);
    else if (isRecord(value)) {
      for (const [key, inner] of Object.entries(value)) {
        // With no space after its colon, or with a comma in it, a value ends up in a key.
        const [, name = "", rest = ""] = /^([\w./-]*(?:$|[:=\s]))?(.*)$/s.exec(key) ?? [];
        names.add(name);
        addText(rest);
        if (!isData && isNoSecret(key, inner)) for (const each of [inner].flat()) names.add(String(each));
        else add(inner, isData || /^(data|stringData|binaryData)$/.test(key));
      }
    }
  }

  add(object, false);
  // A patch does not say that it is a Secret's.
  const encoded =
    (object.kind ?? "Secret") === "Secret" && isRecord(object.data) ? Object.values(object.data) : [];
  for (const each of encoded) addText(Buffer.from(String(each), "base64").toString());
  return { values, names };
}
