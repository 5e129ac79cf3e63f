import { onAbort } from "../../async/signals.js";
import type { Cause } from "../keys/causes.js";
import type { Keys } from "../keys/keys.js";
import type { HistoryBudget, HistoryEntry, HistoryKeeper } from "./history-budget.js";
import { Dropped, Turn } from "./turn.js";

const MOST_TURNS = 10;
const MOST_DROPPED = 3;

/** Each key's latest turns that have ended, and the changes that the filter dropped. */
export class Histories implements HistoryKeeper {
  readonly #entries = new Map<string, HistoryEntry[]>();
  readonly #keys: Keys;
  readonly #budget: HistoryBudget;

  constructor(keys: Keys, budget: HistoryBudget) {
    this.#keys = keys;
    this.#budget = budget;
    onAbort(keys.closed, () => {
      for (const entry of [...this.#entries.values()].flat()) budget.delete(entry);
    });
    keys.forgotten$.subscribe((isMeant) => {
      for (const [id, entries] of this.#entries)
        if (isMeant(id)) for (const entry of [...entries]) this.forget(entry);
    });
  }

  /** Under each key, the oldest first. */
  get entries(): ReadonlyMap<string, readonly HistoryEntry[]> {
    return this.#entries;
  }

  lastTurnOf(id: string): Turn | undefined {
    return this.#entries.get(id)?.findLast((entry) => entry instanceof Turn);
  }

  turnEnded(turn: Turn): void {
    if (turn.step && !this.#keys.closed.aborted && !this.#isLostInCrowd(turn)) this.#add(turn);
  }

  /** The filter has dropped a change. */
  dropped(id: string, cause: Cause): void {
    if (!cause.origin && this.#keys.accepts(id)) this.#add(new Dropped(id, cause));
  }

  isInTrouble(id: string): boolean {
    const record = this.#keys.records.get(id);
    // A turn that outlasts so many others may well be stuck.
    return Boolean(record?.trouble ?? record?.turn);
  }

  isFirstFailure(entry: HistoryEntry): boolean {
    const since = this.#keys.records.get(entry.id)?.failure?.since;
    const began = (each: HistoryEntry): boolean => each instanceof Turn && each.startedAt === since;
    return since !== undefined && entry === this.#entries.get(entry.id)?.find(began);
  }

  forget(entry: HistoryEntry): void {
    const entries = this.#entries.get(entry.id) ?? [];
    entries.splice(entries.indexOf(entry), 1);
    if (entries.length === 0) this.#entries.delete(entry.id);
    this.#budget.delete(entry);
  }

  #add(entry: HistoryEntry): void {
    const entries = this.#entries.get(entry.id);
    const spare = entries && spareFor(entry, entries, this);
    if (entries) entries.push(entry);
    else this.#entries.set(entry.id, [entry]);
    if (spare) this.forget(spare);
    this.#budget.add(entry, this);
  }

  /** Whether a turn has nothing to tell, and the rest of its pass would push it out of the history anyway. */
  #isLostInCrowd(turn: Turn): boolean {
    const isUneventful = turn.outcome === "success" && !turn.writes && !turn.children;
    return (
      isUneventful && !this.#entries.has(turn.id) && this.#keys.restOfPassAfter(turn) >= this.#budget.size
    );
  }
}

/** The entry that a new one pushes out, if any. */
function spareFor(
  entry: HistoryEntry,
  entries: readonly HistoryEntry[],
  keeper: HistoryKeeper,
): HistoryEntry | undefined {
  if (entries.length < MOST_DROPPED) return undefined;
  const isTurn = entry instanceof Turn;
  const alike = entries.filter((each) => each instanceof Turn === isTurn);
  if (alike.length < (isTurn ? MOST_TURNS : MOST_DROPPED)) return undefined;
  // A dropped change that has turned out to be the controller's own is not shown.
  const own = alike.find((each) => each instanceof Dropped && each.cause.origin);
  return own ?? alike.find((each) => !keeper.isFirstFailure(each));
}
