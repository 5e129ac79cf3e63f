import { type Check, InputError, isRecord, listOf, must, oneOf } from "../../input/validation.js";
import { ApiError, hasCode } from "../errors.js";
import type { KubeObject } from "../objects.js";
import { failureOf } from "../request-summary.js";
import { type Endpoint, type Identity, JSON_PATCH } from "./endpoint.js";
import type { JsonPatchOperation } from "./types.js";

export type Operations = readonly JsonPatchOperation[];

export function jsonPatch(at: Endpoint, key: Identity, operations: Operations): Promise<KubeObject> {
  checkOperations(operations, `jsonPatch of ${at.served.name}: operations`);
  const request = {
    method: "PATCH",
    path: at.pathOf(key),
    body: setting(operations, { uid: key.uid }),
  } as const;
  return at.write(request, JSON_PATCH, { through: key, touched: touchedBy(operations) }).catch(explained);
}

/** The server gives no cause for a patch that does not fit the object. */
function explained(error: unknown): never {
  if (!(hasCode(error, 422) && error.request && error.message.startsWith("the server rejected our request")))
    throw error;
  const { code, reason, details, request } = error;
  const message = `the JSON Patch does not fit ${request.resource} "${request.name}": a "test" has failed, or a path is not there`;
  throw failureOf(request, new ApiError({ code, reason, details, message }));
}

/** Adds preconditions as a merge patch states them. The server does not say which `test` has failed. */
export function setting(operations: Operations, metadata: Partial<Identity>): Operations {
  const given = Object.entries(metadata).filter(([, value]) => value);
  return [
    ...operations,
    ...given.map(([field, value]) => ({ op: "add", path: `/metadata/${field}`, value }) as const),
  ];
}

/** The fields that the operations may change. A list stands for all of its items, as they shift. */
export function touchedBy(operations: Operations): object {
  // A key may be called "__proto__".
  const fields = (): Record<string, unknown> => Object.create(null);
  const root = fields();
  for (const { op, path, from, value } of operations) {
    const isPin = path === "/metadata/resourceVersion";
    if (op === "test" && !isPin) continue;
    for (const changed of op === "move" && from ? [from, path] : [path]) {
      const steps = stepsOf(changed);
      const last = steps.pop();
      let parent: unknown = root;
      for (const step of steps) if (isRecord(parent)) parent = parent[step] ??= fields();
      if (last !== undefined && isRecord(parent)) parent[last] = isPin ? value : true;
    }
  }
  return root;
}

function stepsOf(pointer: string): string[] {
  const steps = pointer.split("/").slice(1);
  const item = steps.findIndex((step) => /^(-|-?\d+)$/.test(step));
  return steps
    .slice(0, item < 0 ? undefined : item)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

const pointer = must(
  'a JSON Pointer, such as "/spec/replicas"',
  (value) => typeof value === "string" && /^(\/([^~]|~[01])*)?$/.test(value),
);

/** The server refuses a malformed patch without saying why. No message shows a `value`, which may be secret. */
const operation: Check = (given, path) => {
  if (!isRecord(given)) throw new InputError(`${path} must be an object with "op" and "path"`);
  const { op, value } = given;
  oneOf("add", "remove", "replace", "move", "copy", "test")(op, `${path}.op`);
  pointer(given.path, `${path}.path`);
  if (op === "move" || op === "copy") pointer(given.from, `${path}.from`);
  else if (op !== "remove" && value === undefined) throw new InputError(`${path}: "${op}" needs a "value"`);
};

export const checkOperations: Check = (given, path) => {
  if (!Array.isArray(given)) throw new InputError(`${path} must be an array. For a merge patch, use patch.`);
  listOf(operation)(given, path);
};
