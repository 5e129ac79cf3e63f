import { revisionIn } from "../support/revisions.js";
import type { Role } from "./cast.js";
import type { Stored } from "./state.js";

/** The documented backoff of a key, and the spacing of a controller's retries once their burst is spent. */
const backoffMs = (failures: number): number => Math.min(1e6, 5 * 2 ** (failures - 1));
const RETRY_SPACING_MS = 100;
/** Waiting work has one turn in five, shared by two sorts of it. A change may then queue a key anew. */
const TURNS_PER_KEY = 12;
/** One is the share of waiting work. Another can slip in while a worker hands the changed key back. */
const WAITING_TURNS_IN_A_ROW = 2;
/** Workers give way for a turn of the event loop, which takes a fake millisecond inside a timer. */
export const GIVE_WAY_MS = 2;

/** What can be seen of a run from outside the product. */
export interface Scene {
  check(holds: unknown, guarantee: number, otherwise: string): void;
  /** The objects that the cache has just as the server does, and on which no worker is. */
  ready(): Stored[];
  /** The revisions that an object has had. */
  revisionsOf(name: string): number[];
  /** Whether a restore has yet to be digested, during which revisions say nothing of order. */
  isInDoubt(): boolean;
  /** Whether another kind, by coming or going, can bring every key a turn. */
  readonly hasOtherKinds: boolean;
}

interface Account {
  /** The object as the last turn had it or, before the first, as it was listed. */
  readonly revision: number;
  readonly value: number | undefined;
  /** The revisions that the last turn wrote. */
  readonly written: number[];
  /** In a row. */
  failures: number;
  /** With no change, the next turn comes no sooner than `notBefore`, and is owed from `dueAt`. */
  notBefore: number;
  dueAt: number;
}

/** Whether nothing but an object's own changes and delays gives a role's keys their turns. */
export const hasPlainTurns = ({ needs, optional, reads, owns, finalizer, timeoutMs }: Role): boolean =>
  !(needs || optional || reads || owns || finalizer || timeoutMs);

/** Keeps account of which keys of one run are owed a turn, and checks who gets the next. */
export class Turns {
  readonly #id: string;
  readonly #scene: Scene;
  readonly #accounts = new Map<string, Account>();
  /** Keys whose failures `deleted` has a part in. They are let be until a reconcile succeeds. */
  readonly #unaccounted = new Set<string>();
  readonly #everSeen = new Set<string>();
  /** For each key that is owed a turn: the turns of others since, and the latest in a row of waiting work. */
  #passedOver = new Map<string, { turns: number; byWaiting: number }>();

  constructor(id: string, listed: readonly Stored[], scene: Scene) {
    this.#id = id;
    this.#scene = scene;
    for (const object of listed) this.#open(object, 0);
  }

  beginReconcile(object: Stored): void {
    const { name } = object.metadata;
    const account = this.#accounts.get(name);
    const isWaiting = account && !this.#unaccounted.has(name) && !this.#mayBeWoken(object, account);
    if (isWaiting && !this.#scene.isInDoubt() && !this.#scene.hasOtherKinds) {
      const early = account.notBefore - performance.now();
      const what =
        account.failures > 0
          ? `retried ${name} ${early} ms before its backoff was over`
          : `reconciled ${name} with no cause`;
      this.#scene.check(early <= 0, 9, `${this.#id} ${what}`);
    }
    this.#passOthersOver(name, Boolean(isWaiting));
    this.#open(object, account?.failures ?? 0);
  }

  wrote(name: string, revision: number): void {
    this.#accounts.get(name)?.written.push(revision);
  }

  succeeded(name: string, requeueAfterMs = Number.POSITIVE_INFINITY): void {
    const dueAt = performance.now() + requeueAfterMs;
    Object.assign(this.#accounts.get(name) as Account, { failures: 0, notBefore: dueAt, dueAt });
    this.#unaccounted.delete(name);
  }

  failed(name: string): void {
    const account = this.#accounts.get(name) as Account;
    account.notBefore = performance.now() + backoffMs(++account.failures);
    account.dueAt = account.notBefore + RETRY_SPACING_MS * this.#everSeen.size;
  }

  beginDeleted(name: string, willFail: boolean): void {
    if (willFail || this.#accounts.get(name)?.failures) this.#unaccounted.add(name);
    this.#accounts.delete(name);
    this.#passOthersOver(name, false);
  }

  /** To be called when a worker has nothing to do. */
  checkNoneIsOwed(): void {
    for (const [name, debt] of this.#owed())
      this.#scene.check(false, 11, `${this.#id} has a free worker, but ${name} is ${debt} and gets no turn`);
  }

  #open({ metadata, value }: Stored, failures: number): void {
    const revision = revisionIn(metadata.resourceVersion);
    this.#accounts.set(metadata.name, { revision, value, written: [], failures, notBefore: 0, dueAt: 0 });
    this.#everSeen.add(metadata.name);
  }

  #passOthersOver(taker: string, isWaiting: boolean): void {
    const earlier = this.#passedOver;
    const owed = this.#owed().filter(([name]) => name !== taker);
    this.#passedOver = new Map();
    for (const name of [taker, ...owed.map(([each]) => each)]) this.#everSeen.add(name);
    for (const [name, debt] of owed) {
      const last = earlier.get(name) ?? { turns: 0, byWaiting: 0 };
      const turns = last.turns + 1;
      const byWaiting = debt === "changed" && isWaiting ? last.byWaiting + 1 : 0;
      this.#passedOver.set(name, { turns, byWaiting });
      const { check } = this.#scene;
      check(
        turns <= TURNS_PER_KEY * this.#everSeen.size,
        11,
        `${this.#id} starves ${name}: ${turns} turns went to others`,
      );
      check(
        byWaiting <= WAITING_TURNS_IN_A_ROW,
        11,
        `${this.#id} puts waiting work before the change of ${name}`,
      );
    }
  }

  #owed(): [string, "changed" | "due"][] {
    if (this.#scene.isInDoubt()) return [];
    return this.#scene.ready().flatMap((object): [string, "changed" | "due"][] => {
      const { name } = object.metadata;
      const account = this.#accounts.get(name);
      if (this.#unaccounted.has(name)) return [];
      if (!account || mustBeWoken(object, account)) return [[name, "changed"]];
      return performance.now() >= account.dueAt + GIVE_WAY_MS ? [[name, "due"]] : [];
    });
  }

  /** Any change may bring a turn, but for those that a failing key made itself. */
  #mayBeWoken({ metadata }: Stored, { revision, written, failures }: Account): boolean {
    const present = revisionIn(metadata.resourceVersion);
    if (failures === 0 || present <= revision) return present !== revision;
    const since = this.#scene.revisionsOf(metadata.name).filter((each) => each > revision && each <= present);
    return since.some((each) => !written.includes(each));
  }
}

/** No controller writes `value`. Another's write to the status can be merged with one's own by a new list. */
function mustBeWoken({ metadata, value }: Stored, account: Account): boolean {
  return account.failures > 0
    ? value !== account.value
    : revisionIn(metadata.resourceVersion) !== account.revision;
}
