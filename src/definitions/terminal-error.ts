/** Thrown by `reconcile` when trying again cannot help. The object is left until it changes. */
export class TerminalError extends Error {
  override readonly name = "TerminalError";
}
