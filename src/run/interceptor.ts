/** One use of `ctx.effect`. */
export interface Effect {
  readonly name: string;
  readonly controller: string;
  /** The key of the object that the call is about. `onStart` and `onStop` have none. */
  readonly id: string | undefined;
}

/** Stands between the hooks and what they change, for a preview or a test. An operator that runs has none. */
export interface Interceptor {
  /** Called in the place of an effect's function. If it throws `CallEnded`, the call has ended there. */
  effect<T>(effect: Effect, run: () => Promise<T>): Promise<T>;
}
