import type { ExplainedEffect } from "../../definitions/explanation.js";
import { clip } from "../../input/text.js";
import { callable, must } from "../../input/validation.js";
import { type ClientOptions, checkMayWrite } from "../../kube/client/options.js";
import { explainError } from "../explain/error-text.js";
import type { RunOptions } from "../options.js";
import { CallEnded } from "../reads/call-reads.js";
import type { Writing } from "./clients.js";

const NAME_BYTES = 200;

const checkName = must(
  'a few words, such as "create the database"',
  (name) => typeof name === "string" && name.trim() !== "",
);

/** `ctx.effect`, for the hook that has this client. */
export async function runEffect<T>(
  { controller, interceptor }: RunOptions,
  client: ClientOptions,
  call: Writing | undefined,
  given: string,
  action: () => T,
): Promise<Awaited<T>> {
  checkName(given, "ctx.effect: the name");
  callable(action, "ctx.effect: the action");
  checkMayWrite(client);
  const name = clip(given, NAME_BYTES);

  async function run(): Promise<Awaited<T>> {
    const effect: { name: string; outcome: ExplainedEffect["outcome"] } = { name, outcome: "running" };
    call?.turn.ran(effect);
    const span = call?.span?.child(`effect ${name}`);
    try {
      const result = await (span ? span.within(action) : action());
      effect.outcome = "success";
      span?.end({ "oncrd.effect.outcome": effect.outcome });
      return result;
    } catch (error) {
      effect.outcome = "error";
      span?.end({ "oncrd.effect.outcome": effect.outcome }, explainError(error).error ?? "");
      throw error;
    }
  }

  if (!interceptor) return await run();
  try {
    return await interceptor.effect({ name, controller: controller.name, id: call?.turn.id }, run);
  } catch (error) {
    if (error instanceof CallEnded) call?.reads?.endWith(error);
    throw error;
  }
}
