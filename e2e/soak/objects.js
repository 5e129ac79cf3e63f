// What the scenarios share.
import { createJiti } from "jiti";
import { forEachIndex } from "../../bench/fixtures.js";

export const { objectOf, pathOf, standInCRD } = await createJiti(import.meta.url).import(
  "../support/crds.ts",
);

export const rowOf = ({ controllers }, name) => controllers.find((row) => row.name === name);

export const named = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index}`);

export function put(cluster, crd, name, spec) {
  const path = `${pathOf(crd, name)}?fieldManager=soak`;
  return cluster.request("PATCH", path, objectOf(crd, name, { spec }), "application/apply-patch+yaml");
}

/** Calls `write` with each name and its index, several at a time. */
export const forEachOf = (names, write) =>
  forEachIndex(0, names.length, (index) => write(names[index], index));
