import { toJson } from "../input/json.js";
import type { KubeObject } from "../kube/objects.js";
import type { Logger } from "../telemetry/logger.js";
import type { InformerSpec } from "./feed.js";
import type { Listing } from "./listing.js";
import type { Views } from "./views.js";

const MIB = 1024 * 1024;
/** The limit includes room for young objects, which a cache cannot use, and a new list can double a cache. */
const NEAR = 0.5;
/** Of the limit. A smaller cache is not what fills the heap. */
const LARGE = 0.1;
/** Of the limit. The caches are weighed again once the heap has grown by this much. */
const STEP = 0.05;
const OBJECTS_PER_CHECK = 16;
const SAMPLES = 20;

/** Of an informer. */
interface Weighed {
  readonly spec: InformerSpec;
  readonly views: Views;
  readonly listing: Listing | undefined;
}

type Heap = Pick<
  ReturnType<typeof import("node:v8").getHeapStatistics>,
  "used_heap_size" | "heap_size_limit"
>;

/** Names the kind that fills the heap while there is still time, as V8's last words name none. */
export class HeapWatch {
  readonly #informers: () => readonly Weighed[];
  readonly #log: Logger;
  readonly #measure: () => Heap;
  readonly #named = new Set<string>();
  #added = 0;
  #weighedAt = 0;

  constructor(informers: () => readonly Weighed[], log: Logger, measure: () => Heap = measureHeap) {
    this.#informers = informers;
    this.#log = log;
    this.#measure = measure;
  }

  grewByOne(): void {
    if (++this.#added % OBJECTS_PER_CHECK === 0) this.check();
  }

  check(): void {
    const { used_heap_size: used, heap_size_limit: limit } = this.#measure();
    this.#weighedAt = Math.min(this.#weighedAt, used);
    if (used < limit * NEAR || used < this.#weighedAt + limit * STEP) return;
    this.#weighedAt = used;
    const weights = new Map<string, number>();
    for (const informer of this.#informers()) {
      const { name } = informer.spec.served;
      weights.set(name, (weights.get(name) ?? 0) + bytesOf(informer));
    }
    const [resource, bytes = 0] = [...weights].sort(([, a], [, b]) => b - a)[0] ?? [];
    if (!resource || bytes < limit * LARGE || this.#named.has(resource)) return;
    this.#named.add(resource);
    const [cacheMiB, heapMiB, limitMiB] = [bytes, used, limit].map((each) => Math.round(each / MIB));
    this.#log.warn(
      `the cache of ${resource} takes about ${cacheMiB} MiB, and the heap is at ${heapMiB} of its ${limitMiB} MiB. Narrow the resource with a selector or "metadataOnly", or give the process more memory.`,
      { resource },
    );
  }
}

function measureHeap(): Heap {
  return process.getBuiltinModule("node:v8").getHeapStatistics();
}

/** Views share their objects, so the largest stands for all. A list under way counts too. */
function bytesOf({ views, listing }: Weighed): number {
  const stored = [...views.all].map(({ store }) => store.objects);
  const listed = listing?.claims.map(({ objects }) => objects) ?? [];
  return Math.max(0, ...[...stored, ...listed].map(estimate));
}

/** By the JSON of a few objects. */
function estimate(objects: ReadonlyMap<string, KubeObject>): number {
  const stride = Math.ceil(objects.size / SAMPLES);
  let [index, bytes] = [0, 0];
  for (const object of objects.values()) if (index++ % stride === 0) bytes += toJson(object).length * stride;
  return bytes;
}
