import { AsyncLocalStorage } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { advance, millisecondsOf } from "../advance.js";
import { MovableClock } from "../movable-clock.js";
import { type SettledOptions, untilAtRest } from "../settled/settled.js";
import { differencesOf } from "./compare.js";
import type { Fault } from "./fault.js";
import { type Action, Journal } from "./journal.js";
import { Operator, type Started } from "./operator.js";
import type { Scenario, ScenarioContext } from "./options.js";
import type { Outcomes, Stage } from "./stage.js";

/** Each write and effect adds up to two plays. */
export const MOST_ACTIONS = 100;
/** After each change of the scenario, the operator gets time for its first quick retries too. */
const RETRIES_WITHIN_MS = 20;

/** Says how a play has differed from what it should have come to. */
export class Difference extends Error {
  constructor(when: string, differences: readonly string[]) {
    super([`${when}:`, ...differences].join("\n  "));
  }
}

/** One run of the scenario, in a namespace of its own. Each call of `settled` or `advance` ends at a checkpoint. */
export class Play {
  readonly namespace = `play-${randomBytes(5).toString("hex")}`;
  readonly journal = new Journal(this.namespace);
  /** At each checkpoint. */
  readonly outcomes: Outcomes[] = [];
  readonly checkpointsAfterChange: number[] = [];
  readonly #stage: Stage;
  readonly #fault: Fault | undefined;
  /** The two clean plays, if this one has a fault. */
  readonly #clean: readonly [Play, Play] | undefined;
  readonly #clock = new MovableClock();
  readonly #operator: Operator;
  /** Tells the scenario's use of the cluster from that of a hook, which must not wait for its own call to end. */
  readonly #inScenario = new AsyncLocalStorage<boolean>();
  #hasChanged = false;
  /** How the scenario last waited, which suits its operator. */
  #waitAsBefore = ({ running }: Started): Promise<void> => running.settled();
  /** The scenario may catch what `settled` rejects with, but that does not undo the finding. */
  #failure: Error | undefined;

  constructor(stage: Stage, fault?: Fault, clean?: readonly [Play, Play]) {
    this.#stage = stage;
    this.#fault = fault;
    this.#clean = clean;
    this.#operator = new Operator(
      (interceptor) => stage.startManager(this.namespace, { clock: this.#clock, interceptor }),
      (action) => this.#onAction(action),
    );
  }

  async run(scenario: Scenario): Promise<void> {
    const context: ScenarioContext = {
      namespace: this.namespace,
      settled: (options) => this.#outsideScenario(() => this.#settled(options)),
      advance: (duration) => this.#outsideScenario(() => this.#advance(duration)),
    };
    await this.#stage.open(this.namespace, (what) => this.#changed(what));
    let hasFailed = false;
    try {
      if (!this.#isDownNext) await this.#operator.until(this.#waitAsBefore);
      await this.#inScenario.run(true, () => scenario(context));
      if (this.#hasChanged || this.outcomes.length === 0) await this.#checkpoint();
      if (this.#clean) await this.#restart();
    } catch (error) {
      hasFailed = true;
      throw this.#failure ?? error;
    } finally {
      this.#inScenario.disable();
      // A part of the scenario that is still running must not start another Manager.
      this.#operator.retire();
      await this.#operator.stop().finally(() => this.#stage.clear(hasFailed));
    }
    if (this.#failure) throw this.#failure;
  }

  /** Whether this play has come to the same as those two at each checkpoint. */
  agreesWith(clean: readonly [Play, Play]): boolean {
    return this.outcomes.every((_, index) => this.#differencesAt(index, clean).length === 0);
  }

  #differencesAt(index: number, clean: readonly [Play, Play]): string[] {
    const [first, second, actual] = [...clean, this].map(({ outcomes }) => outcomes[index]?.acrossPlays);
    return first && second && actual ? differencesOf([first, second, actual]) : [];
  }

  get #isDownNext(): boolean {
    return this.#fault?.type === "down" && this.#fault.checkpoint === this.outcomes.length + 1;
  }

  #outsideScenario(work: () => Promise<void>): Promise<void> {
    return this.#inScenario.run(false, work);
  }

  /** While the operator is up it sees each change by itself, so that a play does not depend on a race. */
  async #changed(what: string): Promise<void> {
    if (!this.#inScenario.getStore()) return;
    this.#hasChanged = true;
    this.journal.note(`the scenario: ${what}`);
    if (this.#operator.isDown) return;
    await this.#outsideScenario(() =>
      this.#operator.until(({ subject }) => untilAtRest(subject, RETRIES_WITHIN_MS)),
    );
  }

  async #settled(options: SettledOptions | undefined): Promise<void> {
    this.#waitAsBefore = ({ running }) => running.settled(options);
    await this.#checkpoint();
  }

  async #advance(duration: string | number): Promise<void> {
    const limit = this.#clock.elapsed() + millisecondsOf(duration);
    await this.#operator.until(({ subject }) => advance(limit - this.#clock.elapsed(), this.#clock, subject));
    this.journal.note(`advance ${duration}`);
    await this.#checkpoint();
  }

  async #checkpoint(): Promise<void> {
    if (this.#operator.isDown) this.journal.note("the operator starts");
    const number = this.outcomes.push(await this.#outcome());
    this.journal.note(`settled #${number}`);
    if (this.#hasChanged) this.checkpointsAfterChange.push(number);
    this.#hasChanged = false;
    if (this.#clean) this.#expectNone(`At settled #${number}`, this.#differencesAt(number - 1, this.#clean));
    if (this.#fault?.type === "restarts") await this.#restart();
    if (!this.#isDownNext) return;
    this.journal.note("the operator stops");
    await this.#operator.stop();
  }

  async #restart(): Promise<void> {
    const before = (this.outcomes.at(-1) as Outcomes).acrossRestart;
    const turnover = this.journal.countTurnover();
    await this.#operator.stop();
    this.journal.note("the operator restarts");
    const differences = differencesOf([before, before, (await this.#outcome()).acrossRestart]);
    const excess = this.#stage.excessOf(this.journal.countTurnover(), [turnover]);
    this.#expectNone("After a restart, which must change nothing", [...differences, ...excess]);
  }

  #outcome(): Promise<Outcomes> {
    return this.#stage.outcome(this.namespace, () => this.#operator.until(this.#waitAsBefore), !this.#clean);
  }

  #expectNone(when: string, differences: readonly string[]): void {
    if (differences.length > 0) this.#failure ??= new Difference(when, differences);
    if (this.#failure) throw this.#failure;
  }

  #onAction(action: Action): Fault["type"] | undefined {
    this.journal.add(action);
    if (action.write) this.#stage.inventory.noteWritten(action.write.resource);
    // A crash during `onStop` would be like any other crash, which skips `onStop` whole.
    if (this.#operator.isDown) return undefined;
    const { name, byNumber } = this.journal.addPoint(action);
    if (!this.#clean && this.journal.points.length > MOST_ACTIONS) {
      this.#failure ??= new Error(
        `The operator made more than ${MOST_ACTIONS} writes and effects, and each would need plays of its own. Use fewer objects, or several shorter scenarios.`,
      );
      this.#operator.retire();
      return "crash";
    }
    const fault = this.#fault;
    if (!fault || !("point" in fault) || ![name, byNumber].includes(fault.point)) return undefined;
    this.journal.note(
      fault.type === "crash" ? "the operator crashes, and starts again" : "the answer is lost",
    );
    return fault.type;
  }
}
