import type { Rigging, RunningManager } from "../run-manager.js";
import type { Subject } from "../settled/settled.js";
import { type OnAction, Saboteur } from "./saboteur.js";

export interface Started {
  readonly running: RunningManager;
  readonly subject: Subject;
}

export type StartManager = (interceptor: NonNullable<Rigging["interceptor"]>) => Promise<Started>;

/** The operator of one play. Like a pod, it gets a new Manager after a crash. */
export class Operator {
  readonly #startManager: StartManager;
  readonly #onAction: OnAction;
  /** Unset while it is down. */
  #current: Promise<Started> | undefined;
  #isRetired = false;

  constructor(startManager: StartManager, onAction: OnAction) {
    this.#startManager = startManager;
    this.#onAction = onAction;
  }

  get isDown(): boolean {
    return this.#current === undefined;
  }

  /** Starts the operator if it is down. If a crash cuts `wait` short, it is called again with the next Manager. */
  async until(wait: (started: Started) => Promise<void>): Promise<void> {
    for (;;) {
      this.#current ??= this.#start();
      const current = this.#current;
      try {
        await wait(await current);
        if (!this.#isReplaced(current)) return;
      } catch (error) {
        if (!this.#isReplaced(current)) throw error;
      }
    }
  }

  /** No Manager is started from now on. */
  retire(): void {
    this.#isRetired = true;
  }

  async stop(): Promise<void> {
    const current = this.#current;
    this.#current = undefined;
    // Whoever waited for a Manager that could not start has been told.
    await (await current?.catch(() => {}))?.running.stop();
  }

  #isReplaced(started: Promise<Started>): boolean {
    return this.#current !== undefined && this.#current !== started;
  }

  async #start(): Promise<Started> {
    if (this.#isRetired) throw new Error("the play has been given up");
    const abandon = async (): Promise<void> => {
      await saboteur.writesAnswered();
      // It rejects because of the calls that the crash has left unfinished.
      await (await started).running.stop().catch(() => {});
      await saboteur.effectsEnded();
    };
    const saboteur = new Saboteur(this.#onAction, () => {
      const abandoned = abandon();
      this.#current &&= abandoned.then(() => this.#start());
      this.#current?.catch(() => {});
    });
    const started = this.#startManager(saboteur);
    return started;
  }
}
