// What the scenarios share.
import { createJiti } from "jiti";

export const { objectOf, pathOf, standInCRD } = await createJiti(import.meta.url).import(
  "../support/crds.ts",
);

const WRITERS = 8;

export const rowOf = ({ controllers }, name) => controllers.find((row) => row.name === name);

export const named = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index}`);

export function put(cluster, crd, name, spec) {
  const path = `${pathOf(crd, name)}?fieldManager=soak`;
  return cluster.request("PATCH", path, objectOf(crd, name, { spec }), "application/apply-patch+yaml");
}

/** Calls `write` with each name and its index, several at a time. */
export async function forEachOf(names, write) {
  const writer = async (_, first) => {
    for (let index = first; index < names.length; index += WRITERS) await write(names[index], index);
  };
  await Promise.all(Array.from({ length: WRITERS }, writer));
}
