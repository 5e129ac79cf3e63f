import { isAlias, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from "yaml";
import { needsBigint, toJson } from "../json.js";
import { isRecord } from "../validation.js";
import { dropsObject, type Repeat } from "./repeats.js";
import type { Rules } from "./rules.js";
import { resolvePlain } from "./scalars.js";
import type { Source } from "./source.js";

type Fields = Record<string, unknown>;

const TAG = "tag:yaml.org,2002:";
const RESOLVED_TAGS = ["int", "float", "bool", "null"].map((name) => TAG + name);

/** Turns the documents of one file into the JSON values that kubectl would send. */
export class Values {
  readonly #source: Source;
  readonly #rules: Rules;
  readonly #offsets = new WeakMap<object, number>();
  /** An alias shares its anchor's value, so an expansion is counted without being made. */
  readonly #anchors = new Map<string, { value: unknown; bytes: number } | undefined>();
  #aliasBytes = 0;

  constructor(source: Source, rules: Rules) {
    this.#source = source;
    this.#rules = rules;
  }

  ofDocument(root: ParsedNode): unknown {
    this.#anchors.clear();
    return this.#convert(root);
  }

  /** Where a mapping began. */
  offsetOf(value: unknown): number | undefined {
    return isRecord(value) ? this.#offsets.get(value) : undefined;
  }

  #convert(node: ParsedNode | null): unknown {
    if (!node) return null;
    if (isAlias(node)) return this.#expand(node.source, node.range[0]);
    if (node.anchor) this.#anchors.set(node.anchor, undefined);
    const before = this.#aliasBytes;
    let value: unknown;
    if (isScalar(node)) value = this.#scalar(node);
    else if (isSeq(node)) value = node.items.map((item) => this.#convert(item));
    else value = this.#mapping(node);
    const bytes = 1 + node.range[1] - node.range[0] + this.#aliasBytes - before;
    if (node.anchor) this.#anchors.set(node.anchor, { value, bytes });
    return value;
  }

  #expand(name: string, offset: number): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      throw this.#source.error(offset, "an alias has no finished anchor before it. If it is text, quote it.");
    }
    this.#aliasBytes += anchor.bytes;
    if (this.#aliasBytes > this.#rules.maxAliasMiB * 2 ** 20) {
      throw this.#source.error(offset, `aliases expand to more than ${this.#rules.maxAliasMiB} MiB`);
    }
    return anchor.value;
  }

  #scalar({ source: text, tag, type, range: [offset] }: Scalar.Parsed): unknown {
    if (this.#source.lossy && text.includes("\uFFFD")) {
      this.#refuseIfStrict(offset, "a value is not valid UTF-8. Save the file as UTF-8.");
    }
    if (tag === `${TAG}binary`) return Buffer.from(text, "base64").toString();
    if (tag ? !RESOLVED_TAGS.includes(tag) : type !== "PLAIN") return text;
    const value = resolvePlain(text);
    if (typeof value === "number" && !Number.isFinite(value)) {
      this.#refuseIfStrict(offset, "JSON has no infinity or NaN. If it is text, quote it.");
      return text;
    }
    if (typeof value !== "bigint") return value;
    // Past an int64, the server has a float too.
    return value < 2n ** 63n && needsBigint(String(value)) ? value : Number(value);
  }

  #mapping(node: YAMLMap.Parsed): Fields {
    const fields = new Map<string, unknown>();
    const written = new Set<string>();
    const repeats: Repeat[] = [];
    for (const { key, value } of node.items) {
      const offset = (key ?? node).range[0];
      if (isScalar(key) && key.type === "PLAIN" && key.source === "<<") {
        // Unlike the YAML specification, kubectl lets a merge replace the keys written before it.
        for (const merged of [this.#convert(value)].flat().reverse()) {
          if (!isRecord(merged)) throw this.#source.error(offset, "<< takes a mapping or a list of mappings");
          for (const entry of Object.entries(merged)) fields.set(...entry);
        }
        continue;
      }
      const name = this.#key(key, offset);
      const later = this.#convert(value);
      if (written.has(name)) {
        const repeat = { key: name, offset, earlier: fields.get(name), later };
        if (name === "kind" && written.has("metadata")) throw this.#missingSeparator(repeat);
        repeats.push(repeat);
      }
      written.add(name);
      fields.set(name, later);
    }
    const result = Object.fromEntries(fields);
    const loss = repeats.find((repeat) => dropsObject(repeat, result));
    if (loss) throw this.#missingSeparator(loss);
    this.#offsets.set(result, node.range[0]);
    return result;
  }

  #missingSeparator({ key, offset }: Repeat): Error {
    return this.#source.error(offset, `a second "${key}" in one object. Is a "---" missing above it?`);
  }

  #key(node: ParsedNode | null, offset: number): string {
    const key = this.#convert(node);
    if (typeof key !== "object") return String(key);
    const cause = key ? "a mapping or list as a key. Is this a template?" : "an empty or null key";
    this.#refuseIfStrict(offset, cause);
    return key ? toJson(key) : "";
  }

  #refuseIfStrict(offset: number, problem: string): void {
    if (this.#rules.strict) throw this.#source.error(offset, problem);
  }
}
