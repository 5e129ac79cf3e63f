import { isBuiltIn } from "../kube/built-in.js";
import { type Resource, type ResourceRef, toResource } from "../kube/resource.js";
import type { AnyOf, Controller, Each, Requirements, Watch } from "./types.js";

/** Resources of which the first that is served will do. Most have one entry. */
export type Alternatives = readonly Resource[];

/** What a controller's definition says about resources, with every shorthand spelled out. */
export interface Declarations {
  /** Set if each matching CRD gets an instance. `primary` is then empty. */
  readonly each: Each["each"] | undefined;
  /** What it reconciles. */
  readonly primary: Alternatives;
  /** Everything else that it cannot run without. */
  readonly required: readonly Alternatives[];
  /** What it owns, watches or reads, and so caches. */
  readonly secondary: readonly Secondary[];
}

export interface Secondary {
  readonly resource: Resource;
  readonly optional: boolean;
  /** How a change of one of its objects finds the keys to reconcile. */
  readonly via: "owner" | "read" | Watch;
}

export function declarationsOf(controller: Controller): Declarations {
  const { requiresCRD, owns = [], watches = [], reads = [] } = controller;
  const each = typeof requiresCRD === "object" && "each" in requiresCRD ? requiresCRD.each : undefined;
  const listed = each ? [] : requirementsOf(requiresCRD as Requirements | undefined);
  const primary = controller.for ? [narrowed(controller.for, listed)] : (listed.shift() ?? []);
  const certain = [primary, ...listed];
  const secondaryOf = (ref: ResourceRef, via: Secondary["via"]): Secondary => {
    const resource = narrowed(ref, certain);
    return { resource, via, optional: !isBuiltIn(resource.name) && !soleRequirement(resource.name, certain) };
  };
  const secondary = [
    ...owns.map((ref) => secondaryOf(ref, "owner")),
    ...watches.map((watch) => secondaryOf(watch.resource, watch)),
    ...reads.map((ref) => secondaryOf(ref, "read")),
  ];
  const required = secondary.filter(({ optional }) => !optional).map(({ resource }) => [resource]);
  return { each, primary, required: [...listed, ...required], secondary };
}

/** Every resource that a controller's definition names, some more than once. */
export function resourcesOf(controller: Controller): Resource[] {
  const { primary, required, secondary } = declarationsOf(controller);
  return [...primary, ...required.flat(), ...secondary.map(({ resource }) => resource)];
}

export function requirementsOf(requirements: Requirements | undefined): Alternatives[] {
  const all = [requirements ?? []].flat() as (ResourceRef | AnyOf)[];
  return all.map((one) => (typeof one === "object" && "anyOf" in one ? one.anyOf : [one]).map(toResource));
}

/** A reference that names no versions takes those that the same resource is required in. */
function narrowed(ref: ResourceRef, requirements: readonly Alternatives[]): Resource {
  const resource = toResource(ref);
  const versions = resource.versions ?? soleRequirement(resource.name, requirements)?.versions;
  return versions === resource.versions ? resource : { ...resource, versions };
}

function soleRequirement(name: string, requirements: readonly Alternatives[]): Resource | undefined {
  return requirements.find((choices) => choices.length === 1 && choices[0]?.name === name)?.[0];
}
