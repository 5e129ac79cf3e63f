const words = (list: string, value: boolean | number | null): [string, boolean | number | null][] =>
  list.split(" ").map((word) => [word, value]);

const WORDS = new Map([
  ...words("y Y yes Yes YES on On ON true True TRUE", true),
  ...words("n N no No NO off Off OFF false False FALSE", false),
  ...words(" ~ null Null NULL", null),
  ...words(".nan .NaN .NAN", Number.NaN),
  ...words(".inf .Inf .INF +.inf +.Inf +.INF", Number.POSITIVE_INFINITY),
  ...words("-.inf -.Inf -.INF", Number.NEGATIVE_INFINITY),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/**
 * What kubectl makes of an unquoted scalar. That is YAML 1.1 with exceptions, which is why no schema of
 * the `yaml` package will do: dates and `1:30` stay strings, and `0o17` and `1e3` are numbers.
 */
export function resolvePlain(text: string): string | number | bigint | boolean | null {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  // After a leading dot, an underscore counts only between digits.
  const digits = text.replace(text.startsWith(".") ? /(?<=\d)_(?=\d)/g : /_/g, "");
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude && magnitude.length < 100) {
    const value = BigInt(magnitude.replace(/^0(?=\d)/, "0o"));
    if (sign === "-" ? value <= 2n ** 63n : value < 2n ** (sign ? 63n : 64n)) {
      return sign === "-" ? -value : value;
    }
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}
