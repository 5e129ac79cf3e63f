import type { V1Service, V1ServicePort } from "@kubernetes/client-node";
import { type DeepReadonly, defineController, type KubeObject, resource } from "oncrd";

interface Endpoint {
  port?: string;
  targetPort?: string | number;
  path: string;
  scheme: string;
  relabelings?: { action: string; sourceLabels: string[]; regex: string }[];
}

interface ServiceMonitor extends KubeObject {
  spec: { selector: { matchLabels?: Record<string, string> }; endpoints: Endpoint[] };
}

const LABEL = "oncrd.dev/service";

const Services = resource<V1Service>("services");
const ServiceMonitors = resource<ServiceMonitor>("servicemonitors.monitoring.coreos.com", {
  versions: ["v1"],
});

/** Keeps a ServiceMonitor for each Service that is annotated `prometheus.io/scrape: "true"`. */
export const serviceMonitors = defineController({
  name: "service-monitors",
  requiresCRD: ServiceMonitors,
  for: Services,
  owns: [ServiceMonitors],
  // Somebody else's monitor may be in the way of ours, and then go.
  watches: [{ resource: ServiceMonitors, map: (monitor) => [monitor] }],

  async reconcile(service, { cache, client, event }) {
    const { namespace, name, labels, annotations = {}, deletionTimestamp } = service.metadata;
    // The garbage collector removes the monitor of a deleted Service.
    if (deletionTimestamp) return;
    const cached = cache.get(ServiceMonitors, { namespace, name });

    if (annotations["prometheus.io/scrape"]?.trim().toLowerCase() !== "true") {
      if (!cached) return;
      return client.conditionally(ServiceMonitors, cached, async (monitor, write) => {
        if (monitor && isOurs(monitor)) await write.delete();
      });
    }
    const endpoint = endpointOf(annotations, service.spec?.ports ?? []);
    if ("reason" in endpoint) return event(service, { type: "Warning", ...endpoint });

    // A monitor selects Services by label, and others may have the same labels, so it also checks the name.
    const relabelings = [{ action: "keep", sourceLabels: ["__meta_kubernetes_service_name"], regex: name }];
    const spec = { selector: { matchLabels: labels }, endpoints: [{ ...endpoint, relabelings }] };
    await client.conditionally(ServiceMonitors, cached ?? { namespace, name }, async (monitor, write) => {
      if (monitor && !isOurs(monitor)) {
        const message = `another ServiceMonitor is named "${name}". Delete it, or remove prometheus.io/scrape.`;
        return event(service, { type: "Warning", reason: "ServiceMonitorExists", message });
      }
      await write.apply({ metadata: { labels: { [LABEL]: name } }, spec }, { owner: service });
    });
  },
});

/** Not by the label alone, which users put on their own monitors for Prometheus to select them. */
function isOurs({ metadata: { name, labels, ownerReferences = [] } }: DeepReadonly<KubeObject>): boolean {
  return (
    labels?.[LABEL] === name &&
    ownerReferences.some((owner) => owner.kind === "Service" && owner.name === name)
  );
}

/** What the annotations ask to have scraped, or why they will not do. */
function endpointOf(
  annotations: Record<string, string>,
  allPorts: readonly V1ServicePort[],
): Endpoint | { reason: string; message: string } {
  const [wanted, path, scheme] = ["port", "path", "scheme"].map((key) =>
    annotations[`prometheus.io/${key}`]?.trim(),
  );
  if (scheme && !/^https?$/i.test(scheme)) {
    return { reason: "UnusableScheme", message: `prometheus.io/scheme is "${scheme}". Write http or https.` };
  }

  const ports = allPorts.filter(({ protocol = "TCP" }) => protocol === "TCP");
  // By convention a number is the pod's port, so that reading comes first.
  const port = wanted
    ? (ports.find(({ name }) => name === wanted) ??
      ports.find(({ targetPort }) => String(targetPort) === wanted) ??
      ports.find(({ port }) => String(port) === wanted))
    : ports.find(({ name }) => ports.length === 1 || name === "metrics");
  if (!port) {
    const cause = wanted ? `is "${wanted}", which is no TCP port of this Service` : "is not set";
    const choices = ports.map(({ name, port }) => name ?? port).join(", ");
    const fix = choices ? `Set it to one of: ${choices}.` : "Add a TCP port to the Service.";
    return { reason: "UnusablePort", message: `prometheus.io/port ${cause}. ${fix}` };
  }

  const address = port.name ? { port: port.name } : { targetPort: port.targetPort };
  return { ...address, path: path || "/metrics", scheme: scheme?.toLowerCase() || "http" };
}
