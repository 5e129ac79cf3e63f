import type { KubeObject } from "../../../kube/objects.js";

export interface Service {
  readonly namespace: string;
  readonly name: string;
}

/** A webhook configuration or a CRD that may call the operator. */
export interface Target {
  readonly resource: string;
  readonly name: string;
}

interface Caller {
  readonly clientConfig?: { readonly service?: Service; readonly caBundle?: string };
}

export interface TargetObject extends KubeObject {
  readonly webhooks?: readonly Caller[];
  readonly spec?: { readonly conversion?: { readonly webhook?: Caller } };
}

/** The `caBundle` of each part of it that is the operator's own. */
export function bundlesIn(object: TargetObject, service: Service): string[] {
  const callers = object.webhooks ?? [object.spec?.conversion?.webhook ?? {}];
  return callers
    .filter((each) => isOwn(each, object, service))
    .map(({ clientConfig }) => clientConfig?.caBundle ?? "");
}

/** The merge patch that gives those parts this bundle, if any lacks it. It holds only for this version of the object. */
export function bundlePatch(
  object: TargetObject,
  service: Service,
  caBundle: string,
): Record<string, unknown> | undefined {
  if (bundlesIn(object, service).every((each) => each === caBundle)) return undefined;
  const metadata = { resourceVersion: object.metadata.resourceVersion };
  if (!object.webhooks)
    return { metadata, spec: { conversion: { webhook: { clientConfig: { caBundle } } } } };
  const webhooks = object.webhooks.map((each) =>
    isOwn(each, object, service) ? { ...each, clientConfig: { ...each.clientConfig, caBundle } } : each,
  );
  return { metadata, webhooks };
}

/** Whether cert-manager sets its `caBundle`. */
export function isInjected({ metadata }: KubeObject): boolean {
  return Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith("cert-manager.io/inject-"));
}

/** A name proves nothing: another installation may serve a CRD that this one also uses. */
function isOwn({ clientConfig }: Caller, object: KubeObject, { namespace, name }: Service): boolean {
  const { service } = clientConfig ?? {};
  return !isInjected(object) && service?.namespace === namespace && service.name === name;
}
