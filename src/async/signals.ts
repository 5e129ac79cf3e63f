import { setMaxListeners } from "node:events";
import {
  filter,
  firstValueFrom,
  type MonoTypeOperatorFunction,
  Observable,
  type Subscription,
  takeUntil,
} from "rxjs";

/** Calls `listener` when `signal` fires, or now if it has. Returns a function that cancels that. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/**
 * A controller that aborts with any of its parents, for the same reason. `release` it when its work
 * is over. (`AbortSignal.any` leaks on Node 20 while a parent lives.)
 */
export function childOf(...parents: readonly AbortSignal[]): AbortController {
  const child = new AbortController();
  // Each request in flight listens, so many listeners are no sign of a leak.
  setMaxListeners(0, child.signal);
  for (const parent of parents) {
    const cancel = onAbort(parent, () => child.abort(parent.reason));
    onAbort(child.signal, cancel);
  }
  return child;
}

/** Ends a `childOf` whose work is over, for no reason but to let go of its parents and listeners. */
export function release(child: AbortController): void {
  child.abort("Released");
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => onAbort(signal, resolve));
}

/** What `promise` gives, or `undefined` if `signal` fires first. The promise is then abandoned. */
export function unlessAborted<T>(promise: PromiseLike<T> | T, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = onAbort(signal, () => resolve(undefined));
    Promise.resolve(promise).then(resolve, reject).then(cancel);
  });
}

/** Completes an Observable when `signal` fires. */
export function untilAborted<T>(signal: AbortSignal): MonoTypeOperatorFunction<T> {
  return takeUntil(new Observable<void>((subscriber) => onAbort(signal, () => subscriber.next())));
}

/** The first value that is not `undefined` or `false`, or `undefined` if `signal` fires first. */
export function first<T>(
  values: Observable<T | undefined | false>,
  signal: AbortSignal,
): Promise<T | undefined> {
  const wanted = filter((value: T | undefined | false): value is T => value !== undefined && value !== false);
  return firstValueFrom(values.pipe(wanted, untilAborted(signal)), { defaultValue: undefined });
}

/** Subscribes until `signal` fires. */
export function subscribe<T>(values: Observable<T>, signal: AbortSignal, next: (value: T) => void): void {
  if (signal.aborted) return;
  const subscription: Subscription = values.subscribe(next);
  onAbort(signal, () => subscription.unsubscribe());
}
