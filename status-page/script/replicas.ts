import { linesOf } from "../../src/cli/wording/replicas.js";
import type { ReplicaStatus } from "../../src/supervisor/status.js";
import { fill, find, showEach } from "./dom.js";

/** Lists the replicas, if this one knows of others. */
export function showReplicas(replicas: readonly ReplicaStatus[]): void {
  const lines = linesOf(replicas);
  find(document, "#fleet").hidden = lines.length < 2;
  fill(document, { "#controllers-heading": lines.length < 2 ? "Controllers" : "Controllers here" });
  showEach(
    find(document, "#replicas"),
    "replica-line",
    lines,
    (_, index) => replicas[index]?.identity,
    (node, line) => {
      fill(node, {
        ".pod": line.name,
        ".self": line.self ? "this one" : "",
        ".role": line.role,
        ".health": line.trouble || "well",
        ".remark": line.remark,
        ".held": line.shards,
        ".running": line.running,
        ".cached": line.objects,
        ".reported": line.reported,
      });
      find(node, ".health").dataset.tone = line.trouble ? "danger" : "calm";
    },
  );
}
