import type { CrdDefinition } from "../../definitions/crd/definition.js";
import type { ConversionWebhook } from "../../definitions/webhook.js";
import { isRecord } from "../../input/validation.js";
import { copy, idOf, type KubeObject, type UntypedObject } from "../../kube/objects.js";
import { HookError } from "./hook-error.js";

/** A CRD's `up` and `down`, as a `convert`. Every conversion goes by way of the stored version. */
export function convertBy(crd: CrdDefinition): ConversionWebhook<KubeObject>["convert"] {
  const stored = `${crd.group}/${crd.storage}`;

  async function step(way: "up" | "down", object: UntypedObject, to: string): Promise<UntypedObject> {
    const other = way === "up" ? (object.apiVersion ?? "") : to;
    if (other === stored) return object;
    const version = other.slice(crd.group.length + 1);
    try {
      const convert = crd.versions[version]?.[way];
      if (!convert) throw new HookError("the operator's defineCRD has no such version");
      const result = await convert(copy(object));
      if (!isRecord(result) || !isRecord(result.spec)) throw new HookError("it must return { spec }");
      return { ...carriedOver(object, result), apiVersion: to };
    } catch (cause) {
      throw new HookError(`${way} of ${version} failed for "${idOf(object.metadata)}"`, { cause });
    }
  }

  return async (object, apiVersion) => step("down", await step("up", { ...object }, stored), apiVersion);
}

/** What a result leaves out stays, and so does the part of the status that is the same in every version. */
function carriedOver(
  object: UntypedObject,
  { spec, status, metadata }: Record<string, unknown>,
): UntypedObject {
  const { conditions, observedGeneration } = isRecord(object.status)
    ? object.status
    : ({} as Record<string, unknown>);
  return {
    ...object,
    metadata: { ...object.metadata, ...(metadata as object | undefined) },
    spec,
    status: isRecord(status) ? { conditions, observedGeneration, ...status } : object.status,
  };
}
