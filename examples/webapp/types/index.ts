// Written by "oncrd types". Run that again rather than edit this file.
import * as oncrd from "oncrd";

export interface HTTPRoute {
  apiVersion?: string;
  kind?: string;
  metadata: oncrd.ObjectMeta;
  spec: HTTPRouteSpec;
  status?: HTTPRouteStatus;
}

export interface HTTPRouteSpec {
  hostnames?: string[];
  parentRefs?: {
    name: string;
    namespace?: string;
  }[];
  rules?: {
    backendRefs?: {
      name: string;
      port?: number;
    }[];
  }[];
}

export interface HTTPRouteStatus {
  parents: {
    conditions?: {
      observedGeneration?: number;
      status: "True" | "False" | "Unknown";
      type: string;
    }[];
    parentRef?: {
      name: string;
      namespace?: string;
    };
  }[];
}

export const HTTPRoutes = oncrd.resource<oncrd.KubeObject>("httproutes.gateway.networking.k8s.io", {
  versions: ["v1"],
  scope: "Namespaced",
}) as oncrd.Resource<HTTPRoute>;

export interface ServiceMonitor {
  apiVersion?: string;
  kind?: string;
  metadata: oncrd.ObjectMeta;
  spec: ServiceMonitorSpec;
}

export interface ServiceMonitorSpec {
  endpoints: {
    port?: string;
  }[];
  selector: {
    matchLabels?: {
      [k: string]: string;
    };
  };
}

export const ServiceMonitors = oncrd.resource<oncrd.KubeObject>("servicemonitors.monitoring.coreos.com", {
  versions: ["v1"],
  scope: "Namespaced",
}) as oncrd.Resource<ServiceMonitor>;
