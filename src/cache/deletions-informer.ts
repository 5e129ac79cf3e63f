import { idOf, type KubeObject } from "../kube/objects.js";
import { type Fetch, Informer } from "./informer.js";
import type { WatchEvent } from "./list-watch.js";

export function isBeingDeleted({ metadata }: KubeObject): boolean {
  return Boolean(metadata.deletionTimestamp);
}

/** Stores only the objects that are being deleted. No selector can pick those, so it hears of the others too. */
export class DeletionsInformer extends Informer {
  protected override list(fetch: Fetch, signal: AbortSignal): Promise<string> {
    return super.list((within) => fetch(within, isBeingDeleted), signal);
  }

  protected override apply(event: WatchEvent): void {
    if (isBeingDeleted(event.object)) super.apply(event);
    else this.set(idOf(event.object.metadata), undefined);
  }
}
