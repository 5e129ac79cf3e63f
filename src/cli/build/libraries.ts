import { readFile } from "node:fs/promises";
import { createRequire, isBuiltin } from "node:module";
import { fileURLToPath } from "node:url";
import type { Plugin } from "esbuild";
import { packageOf, pathFrom } from "./project.js";

/** Where oncrd's own code is. */
export const DIST: string = fileURLToPath(new URL("../../../", import.meta.url));

/**
 * A file's own map, whose one entry is at a column that no line reaches. esbuild then maps nothing of that file,
 * and the bundle's map is small enough for a running operator to read.
 */
export const UNMAPPED = `\n//# sourceMappingURL=data:application/json;base64,${btoa('{"version":3,"sources":["-"],"mappings":"+////fAAA"}')}`;

const RXJS_COMMONJS = /(?<=[\\/]rxjs[\\/]dist[\\/])cjs(?=[\\/])/;

/** How oncrd and the installed packages go into the bundle. */
export function libraries(root: string): Plugin {
  return {
    name: "oncrd",
    setup({ onResolve, onLoad }) {
      // As under `oncrd run`, a module gets the copy of oncrd that is running.
      onResolve({ filter: /^oncrd(\/|$)/ }, ({ path }) => {
        try {
          return { path: createRequire(import.meta.url).resolve(path) };
        } catch {
          return { errors: [{ text: `oncrd exports no ${JSON.stringify(path)}` }] };
        }
      });
      // Left as an import, each of Node's modules would be loaded at start, with all that its getters load:
      // from Node 22 on, node:http brings undici.
      onResolve({ filter: /^(node:)?[a-z][\w/]*$/ }, ({ path, kind }) =>
        kind === "import-statement" && isBuiltin(path) ? { path, namespace: "built-in" } : undefined,
      );
      onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)})${UNMAPPED}`,
      }));
      onLoad({ filter: /\.([cm]?js|json)$/, namespace: "file" }, async ({ path }) => {
        if (!path.startsWith(DIST) && !packageOf(pathFrom(root, path))) return undefined;
        return { contents: (await codeOf(path)) + UNMAPPED, loader: "js" };
      });
    },
  };
}

async function codeOf(path: string): Promise<string> {
  if (RXJS_COMMONJS.test(path)) return asRxjsModule(path);
  const text = await readFile(path, "utf8");
  return path.endsWith(".json") ? `module.exports = ${text}` : text;
}

/** rxjs gives Node its CommonJS build, from which nothing can be left out. This is the same code as ES modules. */
function asRxjsModule(path: string): string {
  const twin = JSON.stringify(path.replace(RXJS_COMMONJS, "esm5"));
  return `export * from ${twin}; export * as default from ${twin};`;
}
