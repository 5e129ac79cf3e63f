import { BehaviorSubject, map, type Observable } from "rxjs";
import { crdsUsedBy } from "../definitions/crd/used.js";
import { hooksOf, pathOfHook, type ResourceWebhook } from "../definitions/resource-webhook.js";
import type { Controller, Group, Task } from "../definitions/types.js";
import type { Webhook } from "../definitions/webhook.js";
import { closest, InputError, isRecord, must } from "../input/validation.js";
import { checkFinalizers } from "./shared-finalizers.js";

/** Anything that a manager runs, and that a module may export. */
export type Item = Controller | Group | Task | Webhook | ResourceWebhook;

const MOST_SHARDED = 100;

export const checkItem = must(
  "made by defineController, defineGroup, defineTask or defineWebhook",
  (value) =>
    isRecord(value) && ["controller", "group", "task", "webhook", "admission"].includes(value.kind as string),
);

/** An item's own name, then those of its controllers or its paths. A webhook with no name goes by its path. */
export function namesOf(item: Item): [string, ...string[]] {
  if (item.kind === "webhook") return [item.path];
  if (item.kind === "admission") return [item.name, ...hooksOf(item).map((hook) => pathOfHook(hook, item))];
  return [item.name, ...(item.kind === "group" ? item.controllers.map(({ name }) => name) : [])];
}

export function controllersOf(item: Item): readonly Controller[] {
  if (item.kind === "group") return item.controllers;
  return item.kind === "controller" ? [item] : [];
}

export function reconciles(item: Item): item is Controller | Group {
  return item.kind === "controller" || item.kind === "group";
}

export function isTaskOf(stage: Task["stage"]): (item: Item) => item is Task {
  return (item): item is Task => item.kind === "task" && (item.stage ?? "leader") === stage;
}

export function isForMembers(item: Item): item is Controller | Group {
  return controllersOf(item)[0]?.clusters === "members";
}

export function isForHost(item: Item): item is Controller | Group {
  return reconciles(item) && controllersOf(item)[0]?.clusters !== "members";
}

export function unknownName(name: string, known: readonly string[]): string {
  const meant = closest(name, known);
  const hint = meant ? `Did you mean "${meant}"?` : `The names are: ${known.join(", ") || "none"}.`;
  return `nothing is called ${JSON.stringify(name)}. ${hint}`;
}

/** What is registered with a manager. */
export class Items {
  /** All of them, as they change. */
  readonly all$ = new BehaviorSubject<readonly Item[]>([]);
  readonly #disabled: ReadonlySet<string>;

  constructor(disabled: ReadonlySet<string> = new Set()) {
    this.#disabled = disabled;
  }

  get all(): readonly Item[] {
    return this.all$.value;
  }

  get names(): string[] {
    return this.all.flatMap(namesOf);
  }

  /** The items of one sort, by name, as they change. */
  select<T extends Item>(isWanted: (item: Item) => item is T): Observable<ReadonlyMap<string, T>> {
    return this.all$.pipe(
      map((all) => new Map(all.filter(isWanted).map((item) => [namesOf(item)[0], item]))),
    );
  }

  add(...added: readonly Item[]): void {
    const taken = new Set(this.names);
    for (const item of added) {
      checkItem(item, "what is added to a Manager");
      for (const name of namesOf(item)) {
        if (taken.has(name))
          throw new InputError(`the name ${JSON.stringify(name)} is used twice. Rename one of them.`);
        taken.add(name);
      }
    }
    const all = [...this.all, ...added];
    if (all.flatMap(controllersOf).filter(({ sharded }) => sharded).length > MOST_SHARDED)
      throw new InputError(
        `at most ${MOST_SHARDED} controllers can be sharded, as one Lease says how each is divided. Leave "sharded" out of those with few objects.`,
      );
    const isEnabled = (item: Item): boolean => !this.#disabled.has(namesOf(item)[0]);
    checkFinalizers(all.filter(isEnabled).flatMap(controllersOf).filter(isEnabled));
    // A CRD with two definitions is refused here, where the caller hears of it.
    crdsUsedBy(all);
    this.all$.next(all);
  }

  get(name: string): Item {
    const item = this.all.find((each) => namesOf(each).includes(name));
    if (!item) throw new InputError(unknownName(name, this.names));
    const [own] = namesOf(item);
    if (own === name) return item;
    const sort = item.kind === "group" ? "group" : "webhook";
    throw new InputError(`"${name}" is part of the ${sort} "${own}". Remove that instead.`);
  }

  remove(name: string): void {
    this.all$.next(this.all.filter((item) => namesOf(item)[0] !== name));
  }
}
