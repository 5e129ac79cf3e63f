import { describeRequest } from "../../cli/wording/causes.js";
import type { Write } from "../../run/interceptor.js";
import { NAMESPACE } from "./outcome.js";

/** A write that the server has taken, or an effect that has returned. */
export interface Action {
  readonly controller: string;
  /** Without an object's name, which may be generated. As in `patch buckets.example.com/status`. */
  readonly what: string;
  /** Unset for an effect. */
  readonly write?: Write["request"];
  /** Set if the write has created or deleted the object with this UID. */
  readonly turnover?: { readonly change: "created" | "deleted"; readonly uid: string } | undefined;
}

/** A place for a fault. Its name finds the same place in another play, even if calls run in another order. */
export interface Point {
  readonly name: string;
  /** For an effect, whose own name may hold a generated ID: a name that only counts the controller's effects. */
  readonly byNumber: string | undefined;
  readonly isWrite: boolean;
}

/** How many objects were created and deleted, under keys such as `created configmaps`. */
export type Turnover = ReadonlyMap<string, number>;

const MOST_SHOWN = 40;

/** What the operator has done in one play. */
export class Journal {
  readonly points: Point[] = [];
  /** The UIDs of the objects that it has created and deleted. A deletion that waits can be asked for twice. */
  readonly #turnover = new Map<string, Set<string>>();
  readonly #namespace: string;
  readonly #lines: string[] = [];
  readonly #times = new Map<string, number>();

  constructor(namespace: string) {
    this.#namespace = namespace;
  }

  /** Makes the action a place for a fault. */
  addPoint({ controller, what, write }: Action): Point {
    const name = this.#numbered(what, controller);
    const point = {
      name,
      byNumber: write ? undefined : this.#numbered("effect", controller),
      isWrite: !!write,
    };
    this.points.push(point);
    return point;
  }

  add({ controller, what, write, turnover }: Action): void {
    this.#lines.push(this.#plain(`${controller}: ${write ? describeRequest(write) : what}`));
    if (turnover) {
      const key = `${turnover.change} ${write?.resource}`;
      this.#turnover.set(key, (this.#turnover.get(key) ?? new Set<string>()).add(turnover.uid));
    }
  }

  countTurnover(): Turnover {
    return new Map([...this.#turnover].map(([key, uids]) => [key, uids.size]));
  }

  /** Notes something that the test or the fault has done. */
  note(text: string): void {
    this.#lines.push(`-- ${this.#plain(text)}`);
  }

  get lines(): string[] {
    const omitted = this.#lines.length - MOST_SHOWN;
    return omitted > 0 ? [`(${omitted} earlier lines)`, ...this.#lines.slice(omitted)] : this.#lines;
  }

  #numbered(what: string, controller: string): string {
    const sort = this.#plain(`${controller} ${what}`);
    const times = (this.#times.get(sort) ?? 0) + 1;
    this.#times.set(sort, times);
    return this.#plain(`${what} #${times} by ${controller}`);
  }

  #plain(text: string): string {
    return text.replaceAll(this.#namespace, NAMESPACE);
  }
}
