import { controllerOf, type KubeObject } from "../objects.js";
import type { Endpoint } from "./endpoint.js";
import type { Owner } from "./owner.js";
import { judgeOwnership, mayBeOrphanOf, type OwnershipFacts, type Verdict } from "./ownership.js";

/** What the caller has allowed. */
export type Leave = Pick<OwnershipFacts, "adopt" | "keep">;

/** Gathers the facts for `judgeOwnership`. */
export class OwnershipJudge {
  readonly #at: Endpoint;
  readonly #owner: Owner;
  readonly #leave: Leave;

  constructor(at: Endpoint, owner: Owner, leave: Leave) {
    this.#at = at;
    this.#owner = owner;
    this.#leave = leave;
  }

  /** With no request, by the newest copy of the owner at hand. */
  guess(existing: KubeObject | undefined, state = this.#owner.knownState): Verdict {
    return judgeOwnership({
      owner: this.#owner.reference,
      state,
      existing,
      mayBeOrphan: this.#mayBeOrphan(existing),
      adopt: this.#leave.adopt,
      keep: this.#leave.keep,
      finalizing: this.#at.options.finalizing ?? false,
    });
  }

  async verdictOn(existing: KubeObject | undefined): Promise<Verdict> {
    const verdict = this.guess(existing);
    const holder = existing && controllerOf(existing);
    const isNamesakes = holder && holder.uid !== this.#owner.reference.uid && verdict.action !== "refuse";
    // The child's event can overtake that of its owner's deletion, which is on another stream.
    if (
      verdict.action === "adopt" ||
      isNamesakes ||
      (verdict.action === "refuse" && this.#mayBeOrphan(existing))
    )
      return this.guess(existing, await this.#owner.liveState());
    return verdict;
  }

  #mayBeOrphan(existing: KubeObject | undefined): boolean {
    return existing !== undefined && mayBeOrphanOf(this.#owner, existing, this.#at.options.fieldManager);
  }
}
