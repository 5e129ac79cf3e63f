import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import type { Cluster } from "../../src/testing/index.js";

/** What the field that release 2 renames is called in each version. */
const RENAMED = { v1alpha1: "who", v1: "recipient" };
export type Version = keyof typeof RENAMED;

/** Each of the two field managers owns one field of each busy Greeting. */
const MANAGERS = { team: (version: Version) => RENAMED[version], style: () => "word" };
type Manager = keyof typeof MANAGERS;

export const BUSY = ["busy-a", "busy-b"];
/** Leaves the two cores of a small machine time for the releases. */
const PAUSE_MS = 100;

export const greetings = (version: Version): string =>
  `/apis/example.com/${version}/namespaces/default/greetings`;

export const greeting = (version: Version, name: string, spec: object) => ({
  apiVersion: `example.com/${version}`,
  kind: "Greeting",
  metadata: { namespace: "default", name },
  spec,
});

/** Clients of the template's Greetings. Each repeats its request, in the served versions by turns, and none retries. */
export class Traffic {
  readonly failures: string[] = [];
  readonly #cluster: Cluster;
  #versions: readonly Version[] = ["v1alpha1"];
  /** How many requests each client has finished. */
  readonly #rounds: number[] = [];
  /** By object and manager, the number that was last sent as the field's value, and the last that was accepted. */
  readonly #sent = new Map<string, number>();
  #accepted = new Map<string, number>();
  #running: Promise<unknown> | undefined;
  #stopping = false;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async start(): Promise<void> {
    const writers = BUSY.flatMap((name) =>
      (["team", "style"] as const).map(
        (manager) => (version: Version) => this.#apply(version, name, manager),
      ),
    );
    for (const write of writers) await write("v1alpha1");
    const clients = [...writers, this.#get, this.#list, this.#greetNobody];
    this.#running = Promise.all(clients.map((client, index) => this.#repeat(client, index)));
  }

  /** Resolves once every client has used each of these versions, and none has a request under way in another. */
  async use(...versions: Version[]): Promise<void> {
    this.#versions = versions;
    const before = [...this.#rounds];
    const least = () => Math.min(...before.map((rounds, index) => this.#rounds[index] - rounds));
    await expect.poll(least).toBeGreaterThan(versions.length);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await this.#running;
  }

  /** The message that the operator owes a busy Greeting. */
  messageOf(name: string): string {
    return `${this.#accepted.get(`${name} style`)}, ${this.#accepted.get(`${name} team`)}!`;
  }

  get requests(): number {
    return this.#rounds.reduce((sum, rounds) => sum + rounds, 0);
  }

  async #repeat(client: (version: Version) => Promise<void>, index: number): Promise<void> {
    for (this.#rounds[index] = 0; !this.#stopping; this.#rounds[index]++) {
      const version = this.#versions[(index + this.#rounds[index]) % this.#versions.length];
      await client
        .call(this, version)
        .catch((error) => this.failures.push(`${new Date().toISOString()} ${version}: ${error}`));
      await setTimeout(PAUSE_MS);
    }
  }

  /** With no `force`, so that a field which has gone to another manager shows as a conflict. */
  async #apply(version: Version, name: string, manager: Manager): Promise<void> {
    const key = `${name} ${manager}`;
    const number = (this.#sent.get(key) ?? 0) + 1;
    this.#sent.set(key, number);
    await this.#checked(version, async () => [
      await this.#cluster.request(
        "PATCH",
        `${greetings(version)}/${name}?fieldManager=${manager}`,
        greeting(version, name, { [MANAGERS[manager](version)]: String(number) }),
        "application/apply-patch+yaml",
      ),
    ]);
    this.#accepted = new Map(this.#accepted).set(key, number);
  }

  #get(version: Version): Promise<void> {
    const path = `${greetings(version)}/${BUSY[0]}`;
    return this.#checked(version, async () => [await this.#cluster.request("GET", path)]);
  }

  #list(version: Version): Promise<void> {
    return this.#checked(version, async () => {
      const { items } = await this.#cluster.request("GET", greetings(version));
      const busy = items.filter(({ metadata }) => BUSY.includes(metadata.name));
      expect(busy).toHaveLength(BUSY.length);
      return busy;
    });
  }

  /** The operator's validation holds throughout, too. */
  async #greetNobody(version: Version): Promise<void> {
    const nobody = greeting(version, "nobody", { [RENAMED[version]]: "nobody" });
    const path = `${greetings(version)}/nobody?fieldManager=team&dryRun=All`;
    const answer = this.#cluster.request("PATCH", path, nobody, "application/apply-patch+yaml");
    expect(await answer.then(() => "a Greeting for nobody was accepted", String)).toContain(
      "must be somebody",
    );
  }

  /** No value in the answer is older than what was accepted before the request, or newer than what was sent. */
  async #checked(version: Version, request): Promise<void> {
    const accepted = this.#accepted;
    for (const { metadata, spec } of await request()) {
      for (const [manager, fieldIn] of Object.entries(MANAGERS)) {
        const key = `${metadata.name} ${manager}`;
        const value = Number(spec[fieldIn(version)]);
        if (accepted.has(key) && !(value >= accepted.get(key) && value <= this.#sent.get(key)))
          throw new Error(`${key} had written ${accepted.get(key)}, but the spec is ${JSON.stringify(spec)}`);
      }
    }
  }
}
