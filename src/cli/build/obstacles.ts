import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Message } from "esbuild";
import { InputError } from "../../input/validation.js";
import { packageOf } from "./project.js";

/** A file that went into a bundle, from the project's root. */
export interface Input {
  readonly path: string;
  readonly warnings: readonly Message[];
}

/** esbuild's names for an import that it cannot follow. */
export const RUNTIME_LOOKUPS = [
  "unsupported-require-call",
  "unsupported-dynamic-import",
  "require-resolve-not-external",
];

const OWN_PLACE = /\b(__dirname|import\.meta\.(url|dirname|resolve))\b/;
const NATIVE_FILE = /\.node$|^binding\.gyp$/;
const SHOWN_ERRORS = 10;

const leaveOut = (name: string): string =>
  `Leave it out with --external ${name}, and install it beside operator.mjs.`;

export function explainFailure(errors: readonly Pick<Message, "text" | "location">[]): string {
  const lines = errors.map(({ text, location }) => {
    const place = location ? `${location.file}:${location.line}:${location.column + 1}: ` : "";
    const importer = location && packageOf(location.file)?.name;
    const [, unloadable] = /^No loader is configured for ".*?" files: (.*)/.exec(text) ?? [];
    const [, missing] = /^Could not resolve "((?:@[^/"]+\/)?[^./"][^/"]*)/.exec(text) ?? [];
    if (unloadable) {
      const name = importer ?? packageOf(unloadable)?.name;
      const [what, instead] = unloadable.endsWith(".node")
        ? ["a native module", "Move it into a package, and leave that out with --external NAME."]
        : ["a kind of file", "Import it as JSON, or read it from the working directory."];
      return `${place}${unloadable} is ${what} that cannot be bundled. ${name ? leaveOut(name) : instead}`;
    }
    if (/^Unexpected "\\xf[ef]"$/.test(text)) return `${place}it is UTF-16. Save it as UTF-8.`;
    if (missing)
      return `${place}cannot find ${missing}. Install it, or leave it out with --external ${missing}.`;
    return `${place}${text}${importer ? `. ${importer} cannot be bundled. ${leaveOut(importer)}` : ""}`;
  });
  return [...new Set(lines)].slice(0, SHOWN_ERRORS).join("\n");
}

/** Most native packages find their binary at run time, where esbuild does not see it. */
export async function refuseNativePackages(root: string, inputs: readonly Input[]): Promise<void> {
  const packages = new Map(
    inputs.flatMap(({ path }) => packageOf(path) ?? []).map(({ folder, name }) => [folder, name]),
  );
  const lines: string[] = [];
  for (const [folder, name] of packages) {
    const files = await readdir(join(root, folder), { recursive: true });
    const native = files.sort().find((file) => NATIVE_FILE.test(file) && !file.includes("node_modules"));
    if (native)
      lines.push(`${name} is a native module (${native}), which cannot be bundled. ${leaveOut(name)}`);
  }
  if (lines.length > 0) throw new InputError(lines.join("\n"));
}

/** What may look for a file that the bundle lacks. Much of such code never runs, so it is no error. */
export async function doubtsAbout(root: string, inputs: readonly Input[]): Promise<string[]> {
  const doubts = new Map<string, string>();
  for (const { path, warnings } of inputs) {
    if (!/\.[cm]?[jt]s$/.test(path)) continue;
    const [ownPlace] = OWN_PLACE.exec(await readFile(join(root, path), "utf8")) ?? [];
    const looksUp = warnings.some(({ id }) => RUNTIME_LOOKUPS.includes(id));
    if (!ownPlace && !looksUp) continue;
    const name = packageOf(path)?.name;
    const cause = ownPlace ? `uses ${ownPlace}` : "chooses a module at run time";
    const next = name
      ? `If it fails, leave it out with --external ${name}.`
      : "Import what it needs by a fixed name, or read it from the working directory.";
    doubts.set(
      name ?? path,
      `${name ?? path} ${cause}, and may need a file that is not in the bundle. ${next}`,
    );
  }
  return [...doubts.values()];
}
