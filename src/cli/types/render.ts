import { isDeepStrictEqual } from "node:util";
import { compile, type JSONSchema, type Options } from "json-schema-to-typescript";
import type { Crd, CrdVersion } from "../../definitions/crd/manifest.js";
import { escapeControls } from "../../telemetry/logger.js";
import type { FoundCrd } from "../crd-files.js";
import { type NamedCrd, type Names, nameCrds, Scope } from "./names.js";
import { shapeOfObjects } from "./schema.js";

/** One lower-case import, which no kind can hide: there are CRDs called Resource. */
const HEADER = `// Written by "oncrd types". Run that again rather than edit this file.
import * as oncrd from "oncrd";
`;

const OPTIONS: Partial<Options> = {
  bannerComment: "",
  $refOptions: { resolve: { external: false } },
  style: { bracketSpacing: true, printWidth: 110 },
};

/** One module, with a type and a constant for each served version. Each CRD must serve one. */
export async function renderTypes(found: readonly FoundCrd[]): Promise<string> {
  const types = new Scope();
  const named = nameCrds(
    found.map(({ crd }) => crd),
    types,
  );
  const parts = [HEADER];
  for (const [index, each] of named.entries())
    parts.push(...(await declarationsOf(each, `${found[index]?.origin}`, types)));
  // Controls are left only in comments and string literals, where an escape says the same.
  return parts.join("\n").split("\n").map(escapeControls).join("\n");
}

async function declarationsOf(
  { crd, versions, ...own }: NamedCrd,
  origin: string,
  types: Scope,
): Promise<string[]> {
  const parts: string[] = [];
  const declared: { shape: JSONSchema; type: string }[] = [];
  for (const [index, { version, ...names }] of versions.entries()) {
    const shape = shapeOfObjects(
      version.schema.openAPIV3Schema,
      `${origin}: ${version.name}'s openAPIV3Schema`,
    );
    for (const each of index === 0 && versions.length > 1 ? [own, names] : [names]) {
      const same = declared.find((earlier) => isDeepStrictEqual(earlier.shape, shape));
      if (same) parts.push(`export type ${each.type} = ${same.type};\n`);
      else parts.push(...(await typesOf(shape, each.type, types)));
      declared.push({ shape, type: each.type });
      parts.push(constantOf(crd, version, each));
    }
  }
  return parts;
}

/** `spec` and `status` get names too, for the functions that build them. */
async function typesOf(shape: JSONSchema, name: string, types: Scope): Promise<string[]> {
  const properties = { ...shape.properties };
  const parts: string[] = [];
  for (const [field, suffix] of Object.entries({ spec: "Spec", status: "Status" })) {
    const { description, ...part } = properties[field] ?? {};
    if (part.type !== "object") continue;
    const tsType = types.claim(name + suffix);
    parts.push(await typeOf(part, tsType));
    properties[field] = { tsType, description };
  }
  return [await typeOf({ ...shape, properties }, name), ...parts];
}

/** The generator would respell a name, as `K8sGPT` to `K8SGPT`. Each line of a comment is indented. */
async function typeOf(shape: JSONSchema, name: string): Promise<string> {
  const code = await compile(shape, "Root", OPTIONS);
  return code.replace(/^export interface Root\b/m, `export interface ${name}`);
}

/** With a cast, as `resource<T>` would undo client-node's renamings in a type that has none. */
function constantOf({ metadata, spec }: Crd, version: CrdVersion, { type, constant }: Names): string {
  const comment = version.deprecated
    ? `/** @deprecated The CRD marks ${version.name} as deprecated. */\n`
    : "";
  return `${comment}export const ${constant} = oncrd.resource<oncrd.KubeObject>("${metadata.name}", {
  versions: ["${version.name}"],
  scope: "${spec.scope}",
}) as oncrd.Resource<${type}>;
`;
}
