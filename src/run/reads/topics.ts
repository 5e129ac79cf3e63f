import type { Indexer } from "../../cache/store.js";
import type { Source } from "../../cluster/source.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { Indexers, matches, matchesMetadata, nameOf, type Place, type Query } from "./query.js";

/** What the server said of objects that the cache does not hold. */
export interface Fetched {
  readonly objects: Promise<readonly KubeObject[]>;
  /** Set once it has answered. */
  ids: ReadonlySet<string> | undefined;
  /** Likewise, the resourceVersion of the one object that was asked for. */
  version: string | undefined;
}

/** One object, present or absent, or one query, with the keys that have read it. */
export class Topic {
  readonly topics: Topics;
  /** The object's id, or the query's name. */
  readonly name: string;
  readonly query: Query | undefined;
  /** Kept until the topic's next change. */
  fetched: Fetched | undefined = undefined;
  /** Whether, since its last change, an own write has kept a reader from going by the cache alone. */
  isAhead = false;
  /** Most topics have one reader, and a Set would double their size. */
  #readers: string | Set<string> | undefined = undefined;

  constructor(topics: Topics, name: string, query?: Query) {
    this.topics = topics;
    this.name = name;
    this.query = query;
  }

  get readers(): Iterable<string> {
    return typeof this.#readers === "string" ? [this.#readers] : (this.#readers ?? []);
  }

  /** Returns whether the reader is new. */
  add(reader: string): boolean {
    const readers = this.#readers;
    if (typeof readers === "object") return readers.size < readers.add(reader).size;
    if (readers === reader) return false;
    this.#readers = readers === undefined ? reader : new Set([readers, reader]);
    return true;
  }

  /** The topic ends with its last reader. */
  remove(reader: string): void {
    const readers = this.#readers;
    const wasLast =
      typeof readers === "object" ? readers.delete(reader) && readers.size === 0 : readers === reader;
    if (!wasLast) return;
    this.#readers = undefined;
    this.topics.drop(this);
  }
}

/** The topics of one cached kind, and which of them a change concerns. */
export class Topics {
  readonly source: Source;
  readonly indexers = new Indexers();
  readonly #objects = new Map<string, Topic>();
  /** Each under its place, and then its name. */
  readonly #lists = new Map<Indexer, Map<string, Map<string, Topic>>>();

  constructor(source: Source) {
    this.source = source;
  }

  get all(): Topic[] {
    const lists = [...this.#lists.values()].flatMap((places) => [...places.values()]);
    return [this.#objects, ...lists].flatMap((topics) => [...topics.values()]);
  }

  get isEmpty(): boolean {
    return this.#objects.size === 0 && this.#lists.size === 0;
  }

  ofObject(id: string): Topic {
    return within(this.#objects, id, () => new Topic(this, id));
  }

  ofList(query: Query): Topic {
    const { indexer, value } = this.#placeOf(query);
    const places = within(this.#lists, indexer, () => new Map<string, Map<string, Topic>>());
    const name = nameOf(query);
    return within(
      within(places, value, () => new Map<string, Topic>()),
      name,
      () => new Topic(this, name, query),
    );
  }

  drop({ name, query }: Topic): void {
    if (!query) return void this.#objects.delete(name);
    const { indexer, value } = this.#placeOf(query);
    const places = this.#lists.get(indexer);
    const topics = places?.get(value);
    if (topics?.delete(name) && topics.size === 0) places?.delete(value);
    if (places?.size === 0) this.#lists.delete(indexer);
  }

  /** `versions` are the object before and after the change, as far as those are known. */
  concerned(id: string, versions: readonly KubeObject[]): Set<Topic> {
    const { holdsAll, knowsAll } = this.source;
    const found = new Set<Topic>();
    const own = this.#objects.get(id);
    if (own) found.add(own);
    const isMatch = holdsAll ? matches : matchesMetadata;
    for (const [indexer, places] of this.#lists) {
      for (const value of versions.flatMap(indexer)) {
        for (const topic of places.get(value)?.values() ?? []) {
          const { query, fetched } = topic;
          // Where the version before is not known, only the last answer tells whether the object has left the list.
          const mayHaveLeft = !knowsAll && fetched && (fetched.ids?.has(id) ?? true);
          if (mayHaveLeft || (query && versions.some((each) => isMatch(query, each)))) found.add(topic);
        }
      }
    }
    return found;
  }

  /** A query is filed only by what the source knows of every object. */
  #placeOf(query: Query): Place {
    const { holdsAll, knowsAll } = this.source;
    return this.indexers.placeOf(
      holdsAll ? query : { ...query, labels: knowsAll ? query.labels : [], fields: [] },
    );
  }
}

/** Notes a request's answer on a topic. One that fails is made again by the next reader. */
export function keepFetched(topic: Topic, objects: Promise<readonly KubeObject[]>): Fetched {
  const fetched: Fetched = { objects, ids: undefined, version: undefined };
  topic.fetched = fetched;
  objects.then(
    (found) => {
      if (topic.query) fetched.ids = new Set(found.map(({ metadata }) => idOf(metadata)));
      else fetched.version = found[0]?.metadata.resourceVersion;
    },
    () => {
      if (topic.fetched === fetched) topic.fetched = undefined;
    },
  );
  return fetched;
}

function within<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  const known = map.get(key);
  if (known) return known;
  const made = make();
  map.set(key, made);
  return made;
}
