// An apply removes a field that has left the file only if the stack is the field's one manager.
import type { DeepReadonly, KubeObject, UntypedObject } from "oncrd";
import { isRecord } from "../../../src/input/validation.js";

type Entry = NonNullable<KubeObject["metadata"]["managedFields"]>[number];
type Fields = Readonly<Record<string, unknown>>;

const LAST_APPLIED = "f:kubectl.kubernetes.io/last-applied-configuration";

export const isSecret = ({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): boolean =>
  apiVersion === "v1" && kind === "Secret";

/** The server moves a Secret's `stringData` to `data` after it has noted the managers, so nobody owns those keys. */
export function withoutStringData(object: UntypedObject): UntypedObject {
  const { stringData, ...rest } = object;
  const data = object.data ?? {};
  if (!isSecret(object) || !isRecord(stringData) || !isRecord(data)) return object;
  const texts = Object.entries(stringData).map(([key, value]) => [key, value ?? ""] as const);
  // The server's refusal then names the field as it is written.
  if (texts.some(([, text]) => typeof text !== "string")) return object;
  const encoded = texts.map(([key, text]) => [key, Buffer.from(String(text)).toString("base64")]);
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}

/**
 * The managedFields in which `manager` also has what a client-side `kubectl apply` set, and the `data` of the
 * keys that it applied as a Secret's `stringData`. `undefined` if there is nothing to take over.
 */
export function takenOver(object: DeepReadonly<KubeObject>, manager: string): Entry[] | undefined {
  const entries = object.metadata.managedFields ?? [];
  const main = entries.filter(({ subresource }) => !subresource);
  const updates = main.filter(({ operation }) => operation === "Update");
  // Known by the annotation that they write, as their name is the user's choice.
  const appliers = updates.filter(({ fieldsV1 }) =>
    at(fieldsV1, "f:metadata", "f:annotations", LAST_APPLIED),
  );
  const clientSide = updates.filter((entry) => appliers.some((each) => each.manager === entry.manager));
  const own = main.find((entry) => entry.manager === manager && entry.operation === "Apply");
  const keys = isSecret(object) ? at(own?.fieldsV1, "f:stringData") : undefined;
  const heir = own ?? clientSide[0];
  if (!heir || (clientSide.length === 0 && !keys)) return undefined;

  // Another version's paths may mean other fields, so those are left to nobody, as kubectl leaves them.
  const sets = [heir, ...clientSide].filter(({ apiVersion }) => apiVersion === heir.apiVersion);
  let fields = sets.map(({ fieldsV1 }) => at(fieldsV1) ?? {}).reduce(union);
  if (keys) {
    const { "f:stringData": _, ...rest } = fields;
    fields = Object.keys(keys).length > 0 ? union(rest, { "f:data": keys }) : rest;
  }
  const others = entries.filter((entry) => entry !== own && !clientSide.includes(entry));
  return [{ ...heir, manager, operation: "Apply", fieldsV1: fields }, ...others];
}

function at(fields: unknown, ...path: readonly string[]): Fields | undefined {
  const found = path.reduce((within, key) => (isRecord(within) ? within[key] : undefined), fields);
  return isRecord(found) ? found : undefined;
}

function union(one: Fields, other: Fields): Fields {
  const merged: Record<string, unknown> = { ...one, ...other };
  for (const key of Object.keys(one)) {
    const [left, right] = [at(one, key), at(other, key)];
    if (!left || !right) continue;
    // A field that is in the set itself is written as {} if none of its own is, and else has the key ".".
    const isLeaf = [left, right].map((side) => Object.keys(side).length === 0);
    merged[key] = { ...(isLeaf[0] !== isLeaf[1] && { ".": {} }), ...union(left, right) };
  }
  return merged;
}
