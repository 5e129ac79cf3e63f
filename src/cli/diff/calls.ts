import { AsyncLocalStorage } from "node:async_hooks";
import { childOf, unlessAborted } from "../../async/signals.js";
import { after } from "../../async/time.js";
import { CallEnded } from "../../run/reads/call-reads.js";
import type { Findings, FindingType, Subject } from "./findings.js";

/** One call of a hook, with all that it sets off. */
export class Call {
  readonly subject: Subject;
  /** Aborted with a `CallEnded` if the call is ended before its hook returns. Its later writes are refused. */
  readonly ending = childOf();
  /** Whether a write met a newer version of its object. A running operator would try again. */
  metConflict = false;
  hasHung = false;

  constructor(subject: Subject) {
    this.subject = subject;
  }
}

/** Tells which call the running code belongs to, also where that code has no `ctx`, as `fetch` has none. */
export class Calls {
  readonly #current = new AsyncLocalStorage<Call>();
  readonly #findings: Findings;
  readonly #limitMs: number;

  constructor(findings: Findings, limitMs: number) {
    this.#findings = findings;
    this.#limitMs = limitMs;
  }

  get current(): Call | undefined {
    return this.#current.getStore();
  }

  /** Resolves with nothing as soon as the call is ended, since its hook may catch that and try again for ever. */
  async run<T>(call: Call, work: () => T | PromiseLike<T>): Promise<T | undefined> {
    const cancel = after(this.#limitMs, () => {
      call.hasHung = true;
      this.#end(
        call,
        "failed",
        `it had not returned after ${this.#limitMs / 1000} s, the limit of --stuck-after`,
      );
    });
    try {
      return await unlessAborted(this.#current.run(call, work), call.ending.signal);
    } finally {
      cancel();
    }
  }

  /** Notes something about the running call. */
  note(type: FindingType, message: string): void {
    this.#findings.add(type, this.current?.subject ?? {}, message);
  }

  /** Ends the running call for this reason, and returns the error to throw at it. */
  end(type: FindingType, message: string): CallEnded {
    return this.#end(this.current ?? new Call({}), type, message);
  }

  #end({ subject, ending }: Call, type: FindingType, message: string): CallEnded {
    if (!ending.signal.aborted) {
      this.#findings.add(type, subject, message);
      ending.abort(new CallEnded(`oncrd diff has ended the call: ${message}`));
    }
    return ending.signal.reason;
  }
}
