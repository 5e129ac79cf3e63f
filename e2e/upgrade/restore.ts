import { readFileSync } from "node:fs";
import { dirname } from "node:path/posix";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import type { Cluster, StoredObject } from "../../src/testing/index.js";
import { Objects } from "../../src/testing/objects.js";

/**
 * Puts a file's objects into the cluster as they were stored, and returns them. Owners must come before
 * their children. `replacements` maps text in the file to what stands for it here, and UIDs are mapped too.
 */
export async function restore(
  cluster: Cluster,
  file: URL,
  replacements: Record<string, string> = {},
): Promise<StoredObject[]> {
  const pairs = Object.entries(replacements);
  const restored: StoredObject[] = [];
  for (const document of parseAllDocuments(readFileSync(file, "utf8"))) {
    const text = pairs.reduce((all, [from, to]) => all.replaceAll(from, to), JSON.stringify(document));
    const captured = JSON.parse(text);
    const stored = await store(cluster, withoutServerFields(captured));
    expect(withoutServerFields(stored)).toEqual(withoutServerFields(captured));
    pairs.push([captured.metadata.uid, stored.metadata.uid as string]);
    restored.push(stored);
  }
  return restored;
}

async function store({ request }: Cluster, object: StoredObject): Promise<StoredObject> {
  const path = (await new Objects(request).pathOf(object)) as string;
  await request("POST", `${dirname(path)}?fieldManager=restore`, object);
  if (object.status) await request("PATCH", `${path}/status`, { status: object.status });
  // The writes above made this client the manager of every field. A write of nothing else sets the record.
  return request("PATCH", path, { metadata: { managedFields: object.metadata.managedFields } });
}

/** Less what only the server can choose. */
function withoutServerFields(object: StoredObject): StoredObject {
  const { uid: _uid, resourceVersion: _version, creationTimestamp: _created, ...metadata } = object.metadata;
  return { ...object, metadata };
}
