/**
 * - `effect`: the call came to an effect, which was not run.
 * - `failed`: it threw or hung, or a right is missing.
 * - `cutShort`: the guard stopped it.
 * - `notRun`: a controller cannot run.
 * - `idle`: a controller is switched off, or its condition is false.
 * - `unknown`: what comes after this point cannot be told now.
 */
export type FindingType = "effect" | "failed" | "cutShort" | "notRun" | "idle" | "unknown";

/** Whom a finding is about. Code that runs outside any hook has no controller. */
export interface Subject {
  /** As `oncrd status` names its row. */
  readonly controller?: string | undefined;
  /** `NAMESPACE/NAME`, or `NAME`. */
  readonly object?: string | undefined;
}

/** Anything that a preview has to tell, other than a write. */
export interface Finding extends Subject {
  readonly type: FindingType;
  readonly message: string;
}

export class Findings {
  readonly #all = new Map<string, Finding>();

  get all(): Finding[] {
    return [...this.#all.values()];
  }

  /** A repeat is dropped. */
  add(type: FindingType, { controller, object }: Subject, message: string): void {
    this.#all.set(JSON.stringify([type, controller, object, message]), { type, controller, object, message });
  }
}
