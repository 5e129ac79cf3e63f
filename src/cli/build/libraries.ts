import { readFile } from "node:fs/promises";
import { createRequire, isBuiltin } from "node:module";
import { fileURLToPath } from "node:url";
import { type Plugin, transform } from "esbuild";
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
        const isOurs = path.startsWith(DIST);
        if (!isOurs && !packageOf(pathFrom(root, path))) return undefined;
        const text = await readFile(path, "utf8");
        return {
          contents: (isOurs ? ownCode(await withUnnamedClosures(text)) : packageCode(path, text)) + UNMAPPED,
          loader: "js",
        };
      });
    },
  };
}

function ownCode(text: string): string {
  return (
    text
      // esbuild follows a plain `require` and keeps it lazy, but cannot see through createRequire.
      .replaceAll("createRequire(import.meta.url)", "require")
      // An import of what Node has would copy the whole module's exports, once for each file.
      .replace(
        /^import (.+) from ("node:.+");$/gm,
        (_, names: string, from: string) => `const ${names.replaceAll(" as ", ": ")} = require(${from});`,
      )
      // esbuild leaves regular expressions as they are, and one wide character doubles the memory that the text takes.
      .replace(/[\u0080-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, "0")}`)
  );
}

/**
 * The bundle keeps names, as users' code may read them, at the cost of a `defineProperty` each time a closure is
 * made. esbuild passes over one that is an argument. So ours are wrapped beforehand, in a call that does nothing.
 */
async function withUnnamedClosures(text: string): Promise<string> {
  const { code } = await transform(text, { keepNames: true });
  return (
    code
      .replace(/^var __name = .*/m, "const __name = (closure) => closure;")
      // Declarations are named in the bundle, and these calls would keep the unused ones in it.
      .replace(/^ *(__name\(\w+, "\w+"\);|static \{\s*__name\(this, "\w+"\);\s*\})$/gm, "")
  );
}

function packageCode(path: string, text: string): string {
  if (path.endsWith(".json")) return `module.exports = ${text}`;
  if (RXJS_COMMONJS.test(path)) return asRxjsModule(path);
  if (!/[\\/]prom-client[\\/]index\.js$/.test(path)) return text;
  // ProcessManager looks in this cache for each copy that is loaded.
  return `${text}\nrequire.cache[Object.keys(require.cache).length + "/prom-client/index.js"] = module;`;
}

/** rxjs gives Node its CommonJS build, from which nothing can be left out. This is the same code as ES modules. */
function asRxjsModule(path: string): string {
  const twin = JSON.stringify(path.replace(RXJS_COMMONJS, "esm5"));
  return `export * from ${twin}; export * as default from ${twin};`;
}
