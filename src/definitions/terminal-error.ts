/**
 * Thrown by `reconcile` when trying again cannot help. The object is left until it changes.
 *
 * @example if (spec.who === "") throw new TerminalError("spec.who is empty");
 */
export class TerminalError extends Error {
  override readonly name = "TerminalError";
}
