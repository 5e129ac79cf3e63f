import type { ExplainedWrite } from "../definitions/explanation.js";

/** One use of `ctx.effect`. */
export interface Effect {
  readonly name: string;
  readonly controller: string;
  /** The key of the object that the call is about. `onStart` and `onStop` have none. */
  readonly id: string | undefined;
}

/** One write by a hook's client that is no dry run. */
export interface Write {
  readonly controller: string;
  readonly request: Omit<ExplainedWrite, "code">;
  /** The server's answer, once there is one. */
  code(): number | undefined;
}

/** Stands between the hooks and what they change, for a preview or a test. An operator that runs has none. */
export interface Interceptor {
  /** Called in the place of an effect's function. If it throws `CallEnded`, the call has ended there. */
  effect<T>(effect: Effect, run: () => Promise<T>): Promise<T>;
  /** Called in the place of sending a write. */
  write?<T>(write: Write, send: () => Promise<T>): Promise<T>;
  /** Once this is true, a shutdown waits for no call, and calls no `onStop`. */
  readonly hasCrashed?: boolean;
}
