import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { childOf } from "../async/signals.js";
import { after, jittered, sleep } from "../async/time.js";
import { hasCode } from "../kube/errors.js";
import type { Term } from "../run/lifetime.js";
import type { Leadership } from "../supervisor/environment.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import { type Lease, type LeaseObject, microTime } from "./lease.js";

/** A release is tried even when time is up, since without it the next leader waits for the whole lease. */
const RELEASE_LIMIT_MS = 2000;

export interface ElectionOptions {
  readonly lease: Lease;
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
  readonly log: Logger;
  onChange(leadership: Leadership): void;
}

/** Leader election by client-go's protocol, so that a replica of either can follow the other. */
export class Election {
  readonly #options: ElectionOptions;
  readonly #log: Logger;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  /** The last record that was seen, and when it was first seen. No other machine's clock is trusted. */
  #observed = { record: "", at: 0, heldForMs: 0 };
  /** What our last write returned, while nothing says that it is outdated. */
  #written: LeaseObject | undefined;
  /** Whether the Lease may name us: a write that got no answer may still have landed. */
  #mayHold = false;
  #term: { readonly end: AbortController; renewedAt: number; cancelTimer(): void } | undefined;
  #pause: AbortController | undefined;
  #lastError: string | undefined;

  constructor(options: ElectionOptions) {
    this.#options = options;
    const { namespace, name } = options.lease;
    this.#log = options.log.child({ lease: `${namespace}/${name}`, identity: this.#identity });
  }

  /** Competes, and renews, until `signal` fires. Then it releases the lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { lease, retryPeriodMs } = this.#options;
    const watching = lease.watch((holder) => {
      if (this.#term ? holder !== this.#identity : !holder) this.#pause?.abort();
    }, signal);
    while (!signal.aborted) {
      const pause = childOf(signal);
      this.#pause = pause;
      // Counted from the start of an attempt, so that a slow one leaves time for the next.
      const dueAt = performance.now() + jittered(retryPeriodMs);
      await this.#attempt(signal);
      const untilExpiry = this.#observed.at + this.#observed.heldForMs - performance.now();
      const untilDue = dueAt - performance.now();
      await sleep(untilExpiry > 0 ? Math.min(untilExpiry, untilDue) : untilDue, pause.signal);
      pause.abort();
    }
    this.#endTerm("Shutdown");
    await Promise.all([watching, this.#release()]);
  }

  async #attempt(signal: AbortSignal): Promise<void> {
    // Half the deadline, so that one dead connection does not cost the lease.
    const limit = childOf(signal);
    const cancel = after(this.#options.renewDeadlineMs / 2, () => limit.abort("no answer in time"));
    try {
      const written = this.#written;
      const renewed = written && (await this.#take(written, limit.signal));
      if (!renewed) await this.#readAndTake(limit.signal);
      this.#lastError = undefined;
    } catch (error) {
      const cause = messageOf(error);
      if (!signal.aborted && cause !== this.#lastError)
        this.#log.warn("cannot read or write the lease", { error: cause });
      this.#lastError = cause;
    } finally {
      cancel();
      limit.abort();
    }
  }

  async #readAndTake(signal: AbortSignal): Promise<void> {
    const current = await this.#options.lease.read(signal);
    const { holderIdentity: holder, leaseDurationSeconds = 0 } = current?.spec ?? {};
    const isOthers = Boolean(holder) && holder !== this.#identity;
    const record = JSON.stringify(current?.spec) ?? "";
    if (record !== this.#observed.record) {
      // Deleting the Lease does not stop its holder, who is given the usual time to make it again.
      const heldForMs = current ? (isOthers ? leaseDurationSeconds * 1000 : 0) : this.#observed.heldForMs;
      this.#observed = { record, at: performance.now(), heldForMs };
    }
    if (isOthers) {
      this.#mayHold = false;
      this.#endTerm("LeaseLost", `it is held by ${holder}`);
    }
    if (performance.now() >= this.#observed.at + this.#observed.heldForMs) await this.#take(current, signal);
  }

  /** Acquires or renews. Resolves with false if the Lease has changed since it was read. */
  async #take(current: LeaseObject | undefined, signal: AbortSignal): Promise<boolean> {
    const { lease, leaseDurationMs } = this.#options;
    const now = microTime();
    const transitions = current ? (current.spec?.leaseTransitions ?? 0) + 1 : 0;
    const spec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(leaseDurationMs / 1000),
      renewTime: now,
      ...(current?.spec?.holderIdentity !== this.#identity && {
        acquireTime: now,
        leaseTransitions: transitions,
      }),
    };
    const sentAt = performance.now();
    this.#mayHold = true;
    this.#written = undefined;
    try {
      this.#written = await lease.write(current, spec, signal);
    } catch (error) {
      if (hasCode(error, 409) || (current && hasCode(error, 404))) return false;
      throw error;
    }
    this.#observed = { record: JSON.stringify(this.#written.spec), at: sentAt, heldForMs: 0 };
    this.#renewed(sentAt);
    return true;
  }

  #renewed(sentAt: number): void {
    const { renewDeadlineMs, onChange } = this.#options;
    const lapse = (): void =>
      this.#endTerm("LeaseLost", `it was not renewed within ${renewDeadlineMs / 1000} s`);
    const isStale = (renewedAt: number): boolean => performance.now() - renewedAt > renewDeadlineMs;
    // A process that was frozen can get here before its timer has fired.
    if (this.#term && isStale(this.#term.renewedAt)) lapse();
    if (isStale(sentAt)) return;
    const isNew = !this.#term;
    const term = this.#term ?? { end: childOf(), renewedAt: sentAt, cancelTimer() {} };
    this.#term = term;
    term.cancelTimer();
    term.renewedAt = sentAt;
    term.cancelTimer = after(sentAt + renewDeadlineMs - performance.now(), lapse);
    if (!isNew) return;
    const check: Term["check"] = () => {
      if (this.#term === term && isStale(term.renewedAt)) lapse();
      if (term.end.signal.aborted)
        throw new Error("the request was refused: this replica no longer holds the lease");
    };
    this.#log.info("became the leader");
    onChange({ ended: term.end.signal, check });
  }

  #endTerm(reason: "LeaseLost" | "Shutdown", cause?: string): void {
    const term = this.#term;
    if (!term) return;
    this.#term = undefined;
    term.cancelTimer();
    if (cause) this.#log.warn("lost the lease", { cause });
    term.end.abort(reason);
    this.#options.onChange("standby");
  }

  async #release(): Promise<void> {
    const { lease } = this.#options;
    const limit = childOf();
    const cancel = after(RELEASE_LIMIT_MS, () => limit.abort("no answer in time"));
    for (let current = this.#written; this.#mayHold; current = undefined) {
      try {
        current ??= await lease.read(limit.signal);
        if (current?.spec?.holderIdentity !== this.#identity) break;
        const now = microTime();
        await lease.write(
          current,
          { holderIdentity: "", leaseDurationSeconds: 1, acquireTime: now, renewTime: now },
          limit.signal,
        );
        this.#log.info("released the lease");
        break;
      } catch (error) {
        if (hasCode(error, 409)) continue;
        this.#log.warn("cannot release the lease, which will expire instead", { error: messageOf(error) });
        break;
      }
    }
    cancel();
  }
}
