import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildFailure, type BuildOptions, build, type Metafile } from "esbuild";
import type { Crd } from "../../definitions/crd/manifest.js";
import { toJson } from "../../input/json.js";
import { InputError } from "../../input/validation.js";
import { DIST, libraries, UNMAPPED } from "./libraries.js";
import { explainFailure, type Input, RUNTIME_LOOKUPS } from "./obstacles.js";
import { MARK } from "./output.js";
import type { Project } from "./project.js";

export interface Bundle {
  readonly code: string;
  readonly map: string;
  /** The project's modules and what they import, apart from oncrd. */
  readonly inputs: readonly Input[];
}

const require = createRequire(import.meta.url);
const own = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
/** Nothing is written there. The map's paths start from it, whatever --out is. */
const OUTFILE = "build/operator.mjs";
/** The entry uses it, and `withCrds` declares it. */
const CRDS_FUNCTION = "oncrdCrdsAsJson";

const OPTIONS = {
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20.19",
  // Besides saving memory, it leaves out the path of each file, which differs between machines.
  minify: true,
  keepNames: true,
  lineLimit: 500,
  sourcemap: "linked",
  sourcesContent: false,
  // As `oncrd run` reads TypeScript, whatever tsconfig.json says.
  tsconfigRaw: { compilerOptions: { experimentalDecorators: true } },
  banner: {
    js: `#!/usr/bin/env node\n// ${MARK}\nconst require = process.getBuiltinModule("node:module").createRequire(import.meta.url);`,
  },
  inject: [own("runtime/commonjs.js")],
  logLevel: "silent",
  logOverride: Object.fromEntries(RUNTIME_LOOKUPS.map((id) => [id, "warning" as const])),
  outfile: OUTFILE,
  metafile: true,
  write: false,
} satisfies BuildOptions;

/** Joins a project's modules, what they import and the commands of a running operator into one file. */
export async function bundle({ root, files }: Project, external: readonly string[]): Promise<Bundle> {
  const { outputFiles, metafile, warnings } = await build({
    ...OPTIONS,
    absWorkingDir: root,
    stdin: { contents: entryFor(files) + UNMAPPED, resolveDir: root },
    external: [...external],
    alias: aliasesFor(external),
    plugins: [libraries(root)],
  }).catch((error: BuildFailure) => {
    throw error.errors?.length ? new InputError(explainFailure(error.errors)) : error;
  });
  const textOf = (ending: string): string =>
    outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  const inputs = importedBy(files, metafile, root).map((path) => ({
    path,
    warnings: warnings.filter(({ location }) => location?.file === path),
  }));
  const { mappings, ...rest } = JSON.parse(textOf(".map"));
  // Without a separator after it, Node misreads the last entry, which ends the project's code.
  const map = JSON.stringify({ x_comment: MARK, ...rest, mappings: `${mappings};` });
  return { code: textOf(".mjs"), map, inputs };
}

/**
 * Completes a bundle with its CRDs, which are known only later, so that it needs no generator to make them. They go
 * after the code, where the map is not affected, and in ASCII, which V8 keeps at one byte for each character.
 */
export function withCrds(code: string, crds: readonly Crd[]): string {
  const literal = JSON.stringify(toJson(crds)).replace(
    /[\u007f-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  const end = code.lastIndexOf("//# sourceMappingURL=");
  return `${code.slice(0, end)}function ${CRDS_FUNCTION}(){return ${literal}}\n${code.slice(end)}`;
}

/** With one prom-client there is one default registry, in which `ProcessManager` finds the modules' metrics. */
function aliasesFor(external: readonly string[]): Record<string, string> {
  return external.includes("prom-client") ? {} : { "prom-client": dirname(require.resolve("prom-client")) };
}

function importedBy(files: readonly string[], { inputs, outputs }: Metafile, root: string): string[] {
  const reached = new Set(files);
  for (const file of reached) {
    for (const { path, external } of inputs[file]?.imports ?? [])
      if (!external && !join(root, path).startsWith(DIST)) reached.add(path);
  }
  return [...reached].filter((file) => outputs[OUTFILE]?.inputs[file]?.bytesInOutput);
}

/** What is behind an `import()` is in the bundle, but is evaluated only when it is called. */
function entryFor(files: readonly string[]): string {
  const text = JSON.stringify;
  const modules = files.map((file) => `{ file: ${text(file)}, load: () => import(${text(`./${file}`)}) }`);
  return `
    import { main } from ${text(own("runtime/main.js"))};
    await main(${text(require("oncrd/package.json").version)}, [${modules.join(", ")}], ${CRDS_FUNCTION});`;
}
