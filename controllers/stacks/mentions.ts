// Which file declares an object, or may mean it although it does not.
import { decodeText } from "../../src/input/text.js";
import { typosBetween } from "../../src/input/validation.js";
import { formatGroupKind, type GroupKind, type Identity } from "./applyset.js";
import { indexManifests, type ManifestOf } from "./files/declarations.js";
import type { File } from "./files/file.js";
import type { Manifest } from "./manifests.js";

const WORD = /[a-z0-9]+/g;

const wordsOf = (name: string): string[] => name.toLowerCase().match(WORD) ?? [];

/** Looks through some files once, so that no answer costs more for their number or size. */
export class Mentions {
  readonly #namespace: string;
  readonly #manifestOf: ManifestOf;
  readonly #unreadable: File | undefined;
  /** For each word of `names`, the first file that does not parse and has it. */
  readonly #brokenWith = new Map<string, File | undefined>();
  /** The manifests that are not applied: by the letters and digits of their names, then one of each kind. */
  readonly #unapplied = new Map<string, Map<string, Manifest>>();

  /** `names` are all that will be asked about. `namespace` is the operator's. */
  constructor(
    files: readonly File[],
    names: readonly string[],
    namespace: string,
    isApplied: (manifest: Manifest) => boolean = () => true,
  ) {
    const manifests = files.flatMap((file) => (file.state === "parsed" ? file.manifests : []));
    this.#namespace = namespace;
    this.#manifestOf = indexManifests(manifests);
    this.#unreadable = files.find(({ state }) => state === "unreadable");
    for (const word of names.flatMap(wordsOf)) this.#brokenWith.set(word, undefined);
    for (const file of files) {
      if (file.state !== "invalid") continue;
      for (const [word] of decodeText(file.content).toLowerCase().matchAll(WORD)) {
        if (this.#brokenWith.has(word) && !this.#brokenWith.get(word)) this.#brokenWith.set(word, file);
      }
    }
    for (const manifest of manifests) {
      if (isApplied(manifest)) continue;
      const name = wordsOf(manifest.name).join("");
      const kinds = this.#unapplied.get(name) ?? new Map<string, Manifest>();
      this.#unapplied.set(name, kinds.set(formatGroupKind(manifest), manifest));
    }
  }

  /** Says which file declares the object, or may mean it. */
  of(object: Identity): string | undefined {
    const manifest = this.#manifestOf(object, this.#namespace);
    if (manifest) return `${manifest.location} declares it`;
    // A slip in apiVersion, kind, name or namespace looks like a new object that waits, or is refused.
    const namesakes = this.#unapplied.get(wordsOf(object.name).join(""))?.values() ?? [];
    const successor = [...namesakes].find((each) => isLike(each, object));
    if (successor) return `${successor.location} may replace it, and is not applied yet`;
    return this.inBrokenFile(object.name);
  }

  /** Says which file that gave no manifests may hold the name. */
  inBrokenFile(name: string): string | undefined {
    if (this.#unreadable) return `${this.#unreadable.entry.path} cannot be read, and may need it`;
    const files = wordsOf(name).map((word) => this.#brokenWith.get(word));
    const file = files.every(Boolean) ? files.at(-1) : undefined;
    return file && `${file.entry.path} does not parse, and may need it`;
  }
}

function isLike(one: GroupKind, other: GroupKind): boolean {
  return (["kind", "group"] as const).some((part) =>
    Number.isFinite(typosBetween(one[part].toLowerCase(), other[part].toLowerCase())),
  );
}
