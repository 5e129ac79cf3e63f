import { Observable } from "rxjs";
import { childOf, release } from "../async/signals.js";
import { Source, type SourceOptions } from "../cluster/source.js";

/** Keeps a Source for as long as it is subscribed to. Emits it at once, and after any change of it. */
export function followSource(options: Omit<SourceOptions, "onHealth">): Observable<Source> {
  return new Observable((subscriber) => {
    const stop = childOf();
    const emit = (): void => subscriber.next(source);
    const source: Source = new Source({ ...options, onHealth: emit }, stop.signal);
    source.listen(emit, stop.signal);
    emit();
    return () => release(stop);
  });
}
