import type { Key } from "../../../kube/objects.js";

/** What a request's path addresses. */
export interface Target extends Partial<Key> {
  /** `plural.group`. */
  readonly resource: string;
  /** As in `/apis/apps/v1`. */
  readonly root: string;
  readonly subresource?: string | undefined;
}

export function targetOf(path: string): Target {
  const steps = path.split("/").map(decodeURIComponent);
  const length = steps[1] === "api" ? 3 : 4;
  const rest = steps.slice(length);
  // A Namespace's own subresources look like the kinds within it.
  const isWithin = rest[0] === "namespaces" && rest.length > 2 && !/^(status|finalize)$/.test(rest[2] ?? "");
  const [plural = "", name, subresource] = rest.slice(isWithin ? 2 : 0);
  return {
    resource: length === 3 ? plural : `${plural}.${steps[2]}`,
    root: steps.slice(0, length).join("/"),
    namespace: isWithin ? rest[1] : undefined,
    name,
    subresource,
  };
}

export function pathOf({ root, resource, namespace, name, subresource }: Target): string {
  const steps = [namespace && "namespaces", namespace, resource.split(".")[0], name, subresource];
  return [root, ...steps.flatMap((step) => (step ? encodeURIComponent(step) : []))].join("/");
}
