// Written by "oncrd types". Run that again rather than edit this file.
import * as oncrd from "oncrd";

export interface PodMonitor {
  apiVersion?: string;
  kind?: string;
  metadata: oncrd.ObjectMeta;
  spec: PodMonitorSpec;
}

export interface PodMonitorSpec {
  podMetricsEndpoints?: {
    port?: string;
  }[];
  selector: {
    matchLabels?: {
      [k: string]: string;
    };
  };
}

export const PodMonitors = oncrd.resource<oncrd.KubeObject>("podmonitors.monitoring.coreos.com", {
  versions: ["v1"],
  scope: "Namespaced",
}) as oncrd.Resource<PodMonitor>;
