import type { CrdDefinition } from "../../definitions/crd/definition.js";
import { objectSchema } from "../../definitions/crd/object-schema.js";
import { EMBEDDED, type Node, OPEN } from "../../definitions/crd/structural/node.js";
import { pruned, withDefaults } from "../../definitions/crd/structural/storing.js";
import { unlessThrows } from "../../input/unless-throws.js";
import { isRecord } from "../../input/validation.js";
import { copy, idOf, type KubeObject, type UntypedObject } from "../../kube/objects.js";
import { HookError } from "./hook-error.js";
import { convertPartial } from "./partial-objects.js";

export type Convert = (object: KubeObject, apiVersion: string) => Promise<UntypedObject>;

/** A CRD's `up` and `down`, as a `convert`. Every conversion goes by way of the hub. */
export function convertBy(crd: CrdDefinition): Convert {
  const hub = `${crd.group}/${crd.hub}`;
  const schemaOf = schemasOf(crd);

  async function step(way: "up" | "down", object: UntypedObject, to: string): Promise<UntypedObject> {
    const other = way === "up" ? (object.apiVersion ?? "") : to;
    if (other === hub) return object;
    const version = other.slice(crd.group.length + 1);
    try {
      const convert = crd.versions[version]?.[way];
      if (!convert) throw new HookError("the operator's defineCRD has no such version");
      const result = await convert(copy(object));
      if (!isRecord(result) || !isRecord(result.spec)) throw new HookError("it must return { spec }");
      const converted = { ...carriedOver(object, result), apiVersion: to };
      // The API server fills in the defaults of the version that an object is stored or sent in, and no others.
      return way === "up" ? withDefaults(converted, schemaOf(hub)) : converted;
    } catch (cause) {
      throw new HookError(`${way} of ${version} failed for "${idOf(object.metadata)}"`, { cause });
    }
  }

  return async (object, apiVersion) => {
    const [from, to] = [schemaOf(object.apiVersion ?? ""), schemaOf(apiVersion)];
    const convert = async (whole: UntypedObject) => step("down", await step("up", whole, hub), apiVersion);
    // An object that a server-side apply has pruned may even lack its metadata.
    const result = await convertPartial(
      { ...object, metadata: { ...object.metadata } },
      { from, to, convert },
    );
    // A field that is left over from the other version would fail such an apply. A field that neither version has
    // stays, because the installed CRD may be newer than this process.
    return { ...pruned(result, to, from), apiVersion };
  };
}

/** The schema for an `apiVersion`. A CRD that was written by hand may go with a schema that we would refuse. */
function schemasOf({ group, versions }: CrdDefinition): (apiVersion: string) => Node {
  const schemas = new Map(
    Object.entries(versions).map(([name, version]) => [
      `${group}/${name}`,
      unlessThrows((): Node => ({ ...objectSchema(version), [EMBEDDED]: true })),
    ]),
  );
  return (apiVersion) => schemas.get(apiVersion) ?? { [OPEN]: true };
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
