import type { Client } from "../../kube/client/types.js";
import type { Key, KubeObject } from "../../kube/objects.js";
import type { Resource } from "../../kube/resource.js";
import { allOf, selectName } from "../../kube/selectors.js";

/** An object's metadata as the server has it now, if the resource selects it. Only the server can tell that. */
export async function readSelected(
  client: Client,
  resource: Resource,
  { namespace, name }: Key,
): Promise<KubeObject | undefined> {
  const fieldSelector = allOf(resource.fieldSelector, selectName(name));
  const [object] = await client.list({ ...resource, fieldSelector, metadataOnly: true }, { namespace });
  return object;
}
