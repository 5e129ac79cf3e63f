import { messageOf } from "../telemetry/logger.js";

/** Where the catalog learns of CRDs, and whether the server is answering. */
export type Mode = {
  /** Of the latest poll. */
  readonly discoveryError: unknown;
  /** Whether it has ever been `polling`. */
  readonly hasPolled: boolean;
} & (
  | { readonly state: "watching"; readonly watchError: unknown }
  /** The CRD watcher gets 403 or finds no CRDs served, and discovery has not answered since. */
  | { readonly state: "refused" }
  /** Discovery stands in for the CRD watcher. */
  | { readonly state: "polling" }
);

export type ModeEvent =
  | { readonly type: "watcherAllowed"; readonly error: unknown }
  | { readonly type: "watcherRefused" }
  | { readonly type: "discoveryAnswered"; readonly askedWhile: Mode["state"] }
  | { readonly type: "discoveryFailed"; readonly error: unknown };

export const FIRST_MODE: Mode = {
  state: "watching",
  watchError: undefined,
  discoveryError: undefined,
  hasPolled: false,
};

export function nextMode(mode: Mode, event: ModeEvent): Mode {
  const { discoveryError, hasPolled } = mode;
  switch (event.type) {
    case "watcherAllowed":
      return { state: "watching", watchError: event.error, discoveryError, hasPolled };
    case "watcherRefused":
      return mode.state === "watching" ? { state: "refused", discoveryError, hasPolled } : mode;
    case "discoveryFailed":
      return { ...mode, discoveryError: event.error };
    case "discoveryAnswered":
      // Only an answer that was asked for after the refusal is as new as what the watcher knew.
      return mode.state === "watching" || event.askedWhile === "watching"
        ? { ...mode, discoveryError: undefined }
        : { state: "polling", discoveryError: undefined, hasPolled: true };
  }
}

/** What keeps the cluster from answering, if anything does. */
export function outageOf(mode: Mode): string | undefined {
  const error = mode.discoveryError ?? (mode.state === "watching" ? mode.watchError : undefined);
  return error === undefined ? undefined : messageOf(error);
}
