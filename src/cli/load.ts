import { readdir, readFile, stat } from "node:fs/promises";
import { extname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { encodingOf } from "../input/text.js";
import { InputError, isRecord } from "../input/validation.js";
import { checkItem, type Item, namesOf } from "../manager/items.js";
import { messageOf } from "../telemetry/logger.js";

const MODULE = /\.m?[jt]s$/i;
/** Tests, declarations, and the hidden files that editors and macOS leave. */
const NOT_A_SOURCE = /^\.|\.(d|test|spec|test-d)\.m?[jt]s$/;

type Exports = Readonly<Record<string, unknown>>;
type Import = (file: string) => Promise<Exports>;

/** A path of the command line, with each module that it names. */
export interface LoadedPath {
  readonly path: string;
  readonly modules: readonly { readonly file: string; readonly exports: Exports }[];
}

export async function loadModules(paths: readonly string[]): Promise<LoadedPath[]> {
  const load = createLoader();
  const loaded: LoadedPath[] = [];
  for (const path of paths) {
    const modules = [];
    for (const file of await modulesAt(path)) modules.push({ file, exports: await load(file) });
    loaded.push({ path, modules });
  }
  return loaded;
}

/** The controllers, groups, tasks and webhooks that modules and folders export by default. */
export async function loadItems(paths: readonly string[]): Promise<Item[]> {
  return itemsOf(await loadModules(paths));
}

export function itemsOf(loaded: readonly LoadedPath[]): Item[] {
  const origins = new Map<string, string>();
  const items = new Set<Item>();
  for (const { path, modules } of loaded) {
    let found = 0;
    for (const { file, exports } of modules) {
      const exported = [unwrapped(exports).default ?? []].flat(2) as Item[];
      found += exported.length;
      for (const item of exported) {
        checkItem(item, `${file}: the default export`);
        // A folder and a file in it may both be named.
        if (items.has(item)) continue;
        items.add(item);
        for (const name of namesOf(item)) {
          const other = origins.get(name);
          if (other)
            throw new InputError(`${file}: the name "${name}" is also used in ${other}. Rename one of them.`);
          origins.set(name, file);
        }
      }
    }
    if (found === 0)
      throw new InputError(`${path} has no controller. Write "export default defineController({ ... })".`);
  }
  return [...items];
}

/** What TypeScript compiles to CommonJS has its exports one level down. */
export function unwrapped(exports: Exports): Exports {
  const inner = exports.default;
  return isRecord(inner) && inner.__esModule ? inner : exports;
}

export async function modulesAt(path: string): Promise<string[]> {
  const found = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw new InputError(
      error.code === "ENOENT" ? `${path} does not exist` : `cannot read ${path}: ${error.message}`,
    );
  });
  if (!found.isDirectory()) {
    if (MODULE.test(path)) return [path];
    throw new InputError(`${path} is not a module. Name a .ts, .mts, .js or .mjs file, or a folder.`);
  }
  const names = (await readdir(path)).filter((name) => MODULE.test(name) && !NOT_A_SOURCE.test(name)).sort();
  // What a compiler wrote beside its source is the same module.
  const sources = names.filter((name) => !name.endsWith("js") || !names.includes(name.replace(/js$/, "ts")));
  const index = sources.find((name) => name === `index${extname(name)}`);
  return (index ? [index] : sources).map((name) => join(path, name));
}

function createLoader(): Import {
  let importTypeScript: Promise<Import> | undefined;
  return async (file) => {
    try {
      // Neither Node nor TypeScript takes ".TS", and passing over it would lose a controller in silence.
      if (/[A-Z]/.test(extname(file))) throw new InputError("write its extension in lower case");
      if (encodingOf(await readFile(file)) !== "utf-8")
        throw new InputError("it is UTF-16. Save it as UTF-8.");
      if (file.endsWith("js")) return await import(pathToFileURL(resolve(file)).href);
      importTypeScript ??= typeScriptLoader();
      return await (await importTypeScript)(resolve(file));
    } catch (error) {
      const cause = messageOf(error)
        .split("\nRequire stack:")[0]
        ?.replace(/\s*\n\s*/g, " ")
        .trim();
      throw new InputError(
        error instanceof InputError ? `${file}: ${cause}` : `cannot load ${file}: ${cause}`,
        { cause: error },
      );
    }
  };
}

async function typeScriptLoader(): Promise<Import> {
  const { createJiti } = await import("jiti");
  const own = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
  // A module that is run from anywhere gets the copy of oncrd that is running it.
  const alias = {
    "oncrd/client-node": own("../client-node.js"),
    "oncrd/controllers": own("../../controllers/index.js"),
    "oncrd/kinds": own("../kinds.js"),
    oncrd: own("../index.js"),
  };
  const { transform } = createJiti(import.meta.url).options;
  const jiti = createJiti(import.meta.url, {
    alias,
    interopDefault: false,
    sourceMaps: true,
    // jiti's cache appends a mark to the last line. That line is the source map, which a debugger would then ignore.
    transform: transform && ((source) => ({ code: `${transform(source).code}\n` })),
  });
  return (file) => jiti.import(file);
}
