import type { Child, ObjectOf } from "oncrd";
import type { Deployments, Ingresses, Services } from "oncrd/kinds";
import type { HTTPRoutes, ServiceMonitors } from "../types/index.js";
import type { WebApps } from "./webapp.js";

type WebApp = ObjectOf<typeof WebApps>;
type Wanted<R> = Child<R>["object"];

const PORT = 8080;
const GATEWAY = { namespace: "gateways", name: "public" };

const labels = (app: WebApp): Record<string, string> => ({ "example.com/webapp": app.metadata.name });

export function deployment(app: WebApp, variables: Record<string, string> = {}): Wanted<typeof Deployments> {
  const env = Object.entries(variables).map(([name, value]) => ({ name, value }));
  const container = { name: "app", image: app.spec.image, env, ports: [{ containerPort: PORT }] };
  return {
    metadata: { name: app.metadata.name },
    // With no `replicas` here, an autoscaler or `kubectl scale` can own that field.
    spec: {
      selector: { matchLabels: labels(app) },
      template: { metadata: { labels: labels(app) }, spec: { containers: [container] } },
    },
  };
}

export function service(app: WebApp): Wanted<typeof Services> {
  return {
    metadata: { name: app.metadata.name, labels: labels(app) },
    spec: { selector: labels(app), ports: [{ name: "http", port: PORT }] },
  };
}

export function monitor(app: WebApp): Wanted<typeof ServiceMonitors> {
  return {
    metadata: { name: app.metadata.name },
    spec: { selector: { matchLabels: labels(app) }, endpoints: [{ port: "http" }] },
  };
}

export function ingress({ metadata: { name } }: WebApp, host: string): Wanted<typeof Ingresses> {
  const backend = { service: { name, port: { number: PORT } } };
  return {
    metadata: { name },
    spec: { rules: [{ host, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }] },
  };
}

export function route({ metadata: { name } }: WebApp, host: string): Wanted<typeof HTTPRoutes> {
  return {
    metadata: { name },
    spec: { parentRefs: [GATEWAY], hostnames: [host], rules: [{ backendRefs: [{ name, port: PORT }] }] },
  };
}
