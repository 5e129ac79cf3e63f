import { noteOn, tableOn } from "../../../src/leases/shards/format.js";
import { resourceVersionOf, revisionIn } from "../../support/revisions.js";
import { Clock } from "./clock.js";
import { Ousting } from "./ousting.js";
import { type Pod, Replica } from "./replica.js";
import { LEADER, Server } from "./server.js";
import { Witness } from "./witness.js";

/** More requests than this from one replica within a second are a loop. */
const MOST_REQUESTS = 400;

export type Who = number | `r${number}`;

export class World {
  readonly clock = new Clock();
  readonly server = new Server();
  readonly witness = new Witness(this);
  readonly all: Replica[] = [];
  /** Until then a fault may last, or a request that it has held back may land. */
  troubledUntil = 0;
  #ousting: Ousting | undefined;
  readonly #trace: [number, () => string][] = [];
  #violation: string | undefined;

  get live(): Replica[] {
    return this.all.filter(({ state }) => state !== "gone");
  }

  get staying(): Replica[] {
    return this.live.filter(({ isLeaving }) => !isLeaving);
  }

  /** The replica that the leader's Lease names. */
  get holder(): Replica | undefined {
    return this.all.find(({ identity }) => identity && identity === this.server.holder);
  }

  /** The longest of a setting among all replicas that there have been. */
  longest(setting: string): number {
    return Math.max(0, ...this.all.map(({ timing }) => timing[setting]));
  }

  /** 0 is the leader, and 1 the follower that it would most likely pass the Lease to. "r0" has joined first. */
  pick(who: Who): Replica | undefined {
    const { holder, live } = this;
    if (typeof who === "string") return live.find(({ name }) => name === who);
    const revision = (replica) =>
      revisionIn(this.leaseOf(replica)?.metadata.resourceVersion ?? resourceVersionOf(0));
    const rank = (replica) => (replica === holder ? Number.MAX_SAFE_INTEGER : revision(replica));
    return live.sort((a, b) => rank(b) - rank(a))[who % live.length];
  }

  leaseOf({ identity }: Replica) {
    return [...this.server.leases.values()].find(({ spec }) => spec.holderIdentity === identity);
  }

  join(pod: Pod): Replica {
    const replica = new Replica(this, `r${this.all.length}`, pod);
    this.all.push(replica);
    return replica;
  }

  exited(replica: Replica): void {
    this.note(`${replica.name} exits`);
    if (replica.link.open.size > 0 || this.clock.hasTimersOf(replica))
      this.violated(`${replica.name} has left a request or a timer behind`);
    replica.state = "gone";
  }

  serve(replica: Replica, verb: string, name: string | undefined, request) {
    const second = Math.floor(this.clock.now / 1000);
    replica.rate = { second, count: replica.rate?.second === second ? replica.rate.count + 1 : 1 };
    if (replica.rate.count > MOST_REQUESTS) this.violated(`${replica.name} makes requests in a loop`);
    const before = this.server.leases.get(name);
    const answer = this.server.answer(verb, name, request);
    if (verb === "get" || verb === "list") return answer;
    if (verb !== "delete") replica.renewedAt = this.clock.now;
    if (name === LEADER) this.ousting?.wrote(replica, before, answer);
    const content = describe(verb === "delete" ? undefined : answer);
    if (content !== describe(before)) this.note(`${replica.name} ${verb}s ${name}`, answer);
    return answer;
  }

  get ousting(): Ousting | undefined {
    return this.clock.now < this.#ousting?.until ? this.#ousting : undefined;
  }

  /** Someone is about to take the leader's Lease from its holder. */
  oust(losesTable: boolean): void {
    const ousting = this.ousting ?? new Ousting();
    ousting.until = this.clock.now + this.longest("leaseDurationMs");
    ousting.isTableLost ||= losesTable;
    for (const replica of this.live)
      if (replica.leads || replica === this.holder) ousting.ousted.add(replica);
    this.#ousting = ousting;
  }

  note(line: string, lease?): void {
    this.#trace.push([this.clock.now, () => `${line} ${lease?.spec ? summaryOf(lease) : ""}`]);
  }

  violated(what: string): void {
    this.#violation ??= what;
    this.note(`VIOLATED: ${what}`);
    // Nothing more is to be learned, and a loop would go on.
    for (const replica of this.all) replica.state = "gone";
  }

  async advance(ms: number): Promise<void> {
    await this.clock.advance(ms);
    if (!this.#violation) return;
    const lines = this.#trace.slice(-70).map(([at, line]) => `${at.toFixed(0).padStart(7)} ${line()}`);
    const named = this.all.reduce(
      (text, { identity, name }) => text.replaceAll(identity, name),
      lines.join("\n"),
    );
    throw new Error(`${this.#violation}\n${named}`);
  }

  async fail(what: string): Promise<void> {
    this.violated(what);
    await this.advance(0);
  }
}

/** All but a renewal changes this. */
function describe(lease): string {
  return lease ? `${lease.spec.holderIdentity} ${Object.values(lease.metadata.annotations ?? {})}` : "";
}

function summaryOf(lease): string {
  const short = (key, value) => {
    if (key === "epoch") return value.slice(0, 3);
    return Array.isArray(value) && key !== "controllers" ? value.length : value;
  };
  const content = JSON.stringify(tableOn(lease) ?? noteOn(lease), short)?.replaceAll('"', "");
  return `[${lease.spec.holderIdentity} ${lease.spec.leaseDurationSeconds} s] ${content ?? ""}`;
}
