import { getSelected } from "../../kube/client/conditional-writer.js";
import type { Client } from "../../kube/client/types.js";
import type { Key, KubeObject } from "../../kube/objects.js";
import type { Resource } from "../../kube/resource.js";

/** An object's metadata as the server has it now, if the resource selects it. Only the server can tell that. */
export function readSelected(client: Client, resource: Resource, key: Key): Promise<KubeObject | undefined> {
  return getSelected(client, { ...resource, metadataOnly: true }, key);
}
