import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { childOf, release, subscribe } from "../async/signals.js";
import { after, jittered, sleep } from "../async/time.js";
import type { Allocator, Leadership } from "../supervisor/allocator.js";
import type { ReplicaReport } from "../supervisor/status.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import {
  failureOf,
  type Lease,
  type LeaseMarks,
  type LeaseObject,
  type LeaseSpec,
  microTime,
  RELEASED,
  type Tenancy,
  type Timing,
} from "./lease.js";
import { ReportExchange } from "./reports/exchange.js";
import { Replica } from "./shards/replica.js";
import { Terms } from "./terms.js";

/** A release is tried even when time is up, since without it the next leader waits for the whole lease. */
const RELEASE_LIMIT_MS = 2000;

export interface ElectionOptions extends Timing {
  readonly lease: Lease;
  readonly allocator: Allocator;
  readonly log: Logger;
  marks?(): LeaseMarks;
  /** How this replica is now. It goes with each renewal, and never causes one. */
  report(): ReplicaReport;
  onChange(leadership: Leadership): void;
}

/** Leader election by client-go's protocol, so that a replica of either can follow the other. */
export class Election {
  readonly reports: ReportExchange;
  readonly #options: ElectionOptions;
  readonly #log: Logger;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #terms: Terms;
  /** Set once a controller is sharded. */
  #replica: Replica | undefined;
  /** The last record that was seen, and when it was first seen. No other machine's clock is trusted. */
  #observed = { record: "", at: 0, heldForMs: 0 };
  /** What our last write returned, while nothing says that it is outdated. */
  #written: LeaseObject | undefined;
  /** Whether the Lease may name us: a write that got no answer may still have landed. */
  #mayHold = false;
  #pause: AbortController | undefined;

  constructor(options: ElectionOptions) {
    const { lease, renewDeadlineMs, onChange } = options;
    // Half the deadline, so that one dead connection does not cost the lease.
    this.#options = { ...options, lease: lease.withTimeout(renewDeadlineMs / 2) };
    this.#log = options.log.child({ lease: `${lease.namespace}/${lease.name}`, identity: this.#identity });
    this.reports = new ReportExchange(this.#identity, options.leaseDurationMs, options.report);
    this.#terms = new Terms({
      began: () => {
        this.#log.info("became the leader");
        onChange(this.#terms.present as Leadership);
      },
      lost: (cause = `it was not renewed within ${renewDeadlineMs / 1000} s`) =>
        this.#log.warn("lost the lease", { cause }),
      ended: () => onChange("standby"),
    });
  }

  /** Competes, and renews, until `signal` fires. Then it releases the lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { lease, allocator, ...timing } = this.#options;
    const wake = (): void => this.#pause?.abort("News");
    subscribe(allocator.permitsChanged$, signal, wake);
    const watching = lease.watch((seen) => {
      if (seen) this.#replica?.heard(seen);
      const holder = seen?.spec?.holderIdentity;
      if ((this.#terms.present ? holder !== this.#identity : !holder) || this.#replica?.isNews(seen)) wake();
    }, signal);
    let stepping: Promise<void> | undefined;
    while (!signal.aborted) {
      const pause = childOf(signal);
      this.#pause = pause;
      if (allocator.sharded.length > 0)
        this.#replica ??= new Replica({
          lease,
          timing,
          identity: this.#identity,
          allocator,
          reports: this.reports,
          log: this.#log,
          wake,
        });
      stepping ??= this.#replica?.run(signal);
      // Counted from the start of an attempt, so that a slow one leaves time for the next.
      const dueAt = performance.now() + jittered(this.#replica?.periodMs ?? timing.retryPeriodMs);
      await this.#attempt(signal);
      const expiresAt = this.#observed.at + this.#observed.heldForMs;
      const wakeAt = Math.min(dueAt, expiresAt > performance.now() ? expiresAt : dueAt);
      await sleep(wakeAt - performance.now(), pause.signal);
      release(pause);
    }
    this.#terms.end("Shutdown");
    await stepping;
    await Promise.all([watching, this.#leave()]);
  }

  async #attempt(signal: AbortSignal): Promise<void> {
    const { lease, allocator } = this.#options;
    try {
      const written = this.#written;
      const leads = (written && (await this.#take(written, signal))) || (await this.#readAndTake(signal));
      allocator.noteAttempt(undefined);
      this.#replica?.askForStep(leads);
    } catch (error) {
      const subject = `the Lease ${lease.namespace}/${lease.name}`;
      const failure = failureOf(error, subject, "get, list, watch, create and update");
      if (!signal.aborted && allocator.noteAttempt(failure))
        this.#log.warn("cannot read or write the lease", { error: messageOf(error) });
    }
  }

  async #readAndTake(signal: AbortSignal): Promise<boolean> {
    const askedAt = performance.now();
    const current = await this.#options.lease.read(signal);
    if (current) this.reports.saw(current);
    const { holderIdentity: holder, leaseDurationSeconds = 0 } = current?.spec ?? {};
    const isOthers = Boolean(holder) && holder !== this.#identity;
    if (isOthers) {
      this.#mayHold = false;
      this.#terms.end("LeaseLost", `it is held by ${holder}`);
    }
    this.#replica?.read(current, askedAt, this.#terms.present !== undefined);
    const record = JSON.stringify(current?.spec) ?? "";
    if (record !== this.#observed.record) {
      const statedMs = Math.max(
        isOthers ? leaseDurationSeconds * 1000 : 0,
        this.#replica?.waitMs(current) ?? 0,
      );
      // Deleting the Lease does not stop its holder, who is given the usual time to make it again.
      this.#observed = {
        record,
        at: performance.now(),
        heldForMs: current ? statedMs : this.#observed.heldForMs,
      };
    }
    const { at, heldForMs } = this.#observed;
    return performance.now() >= at + heldForMs && this.#take(current, signal, heldForMs);
  }

  /** Acquires or renews. Resolves with false if the Lease has changed since it was read. */
  async #take(current: LeaseObject | undefined, signal: AbortSignal, waitedMs = 0): Promise<boolean> {
    const { renewDeadlineMs, leaseDurationMs: durationMs } = this.#options;
    const tenancy = this.#replica?.tenancy(current, waitedMs) ?? { holder: this.#identity, durationMs };
    const sentAt = performance.now();
    this.#mayHold = true;
    this.#written = undefined;
    const written = await this.#write(current, tenancy, signal);
    if (!written) return false;
    this.#written = written;
    this.reports.saw(written);
    this.#observed = { record: JSON.stringify(written.spec), at: sentAt, heldForMs: 0 };
    // First, since the table may say that a controller must not start with the term.
    this.#replica?.wrote(written, sentAt);
    this.#terms.extend(sentAt + renewDeadlineMs);
    return true;
  }

  #write(
    current: LeaseObject | undefined,
    tenancy: Tenancy,
    signal: AbortSignal,
  ): Promise<LeaseObject | undefined> {
    const marks = this.#options.marks?.();
    const annotations = { ...current?.metadata.annotations, ...marks?.annotations, ...tenancy.annotations };
    const reports = this.reports.leaderAnnotation(
      tenancy.holder,
      this.#replica?.followers ?? [],
      annotations,
    );
    const change = { ...marks, spec: specFor(tenancy, current), annotations: { ...annotations, ...reports } };
    return this.#options.lease.write(current, change, signal);
  }

  async #leave(): Promise<void> {
    const limit = childOf();
    const cancel = after(RELEASE_LIMIT_MS, () => limit.abort("no answer in time"));
    const warn = (error: unknown): undefined =>
      void this.#log.warn("cannot release the lease, which will expire instead", { error: messageOf(error) });
    await this.#replica?.leave(limit.signal).catch(warn);
    const last = this.#mayHold || this.#replica ? await this.#release(limit.signal).catch(warn) : undefined;
    await this.#replica?.close(last, limit.signal).catch(warn);
    cancel();
  }

  /** Resolves with the Lease as it is left. */
  async #release(signal: AbortSignal): Promise<LeaseObject | undefined> {
    const { lease } = this.#options;
    const read = async (): Promise<LeaseObject | undefined> => {
      const askedAt = performance.now();
      const found = await lease.read(signal);
      this.#replica?.read(found, askedAt, false);
      return found;
    };
    let current = this.#written ?? (await read());
    // The replica that it was passed to may have been leaving too, so each write is followed by another look.
    for (let holder = this.#identity; current?.spec?.holderIdentity === holder; ) {
      const next = this.#replica ? await this.#replica.bequest(current, signal) : RELEASED;
      if (!next) throw new Error("replicas that have gone silent may still hold shards");
      if (next.holder === holder) break;
      const written = await this.#write(current, next, signal);
      if (written)
        this.#log.info(next.holder ? "passed the lease on" : "released the lease", {
          to: next.holder || undefined,
        });
      holder = written ? next.holder : this.#identity;
      current = written ?? (await read());
    }
    return current;
  }
}

function specFor(
  { holder: holderIdentity, durationMs }: Tenancy,
  current: LeaseObject | undefined,
): LeaseSpec {
  const now = microTime();
  const renewed = { holderIdentity, leaseDurationSeconds: Math.ceil(durationMs / 1000), renewTime: now };
  if (current?.spec?.holderIdentity === holderIdentity) return renewed;
  const leaseTransitions = current ? (current.spec?.leaseTransitions ?? 0) + 1 : 0;
  return { ...renewed, acquireTime: now, ...(holderIdentity && { leaseTransitions }) };
}
