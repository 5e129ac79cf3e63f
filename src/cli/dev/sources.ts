import { statSync } from "node:fs";
import { extname, resolve, sep } from "node:path";
import { type BuildFailure, build, type Message, type Plugin } from "esbuild";
import { sleep } from "../../async/time.js";
import { unlessThrows } from "../../input/unless-throws.js";
import { filesAt } from "../crd-files.js";
import { modulesAt } from "../load.js";

/** Looking at the files, unlike a watch, survives every way of saving, and works on any mount. */
const POLL_MS = 100;
/** An editor may take a file away or empty it before it writes the new text. */
const QUIET_MS = 25;
/** Of the polls, while an import is missing: it may appear anywhere. */
const SCAN_EVERY = 5;
const PARSED = /^\.([cm]?[jt]s|[jt]sx|json)$/;

export interface Paths {
  readonly paths: readonly string[];
  readonly crds: readonly string[];
}

/** The files behind the command's paths, as they were just before they were read. */
export interface Sources {
  /** Those that the paths name. */
  readonly named: readonly string[];
  /** Of these and of all that they import, by absolute path. A package is not looked into. */
  readonly stamps: ReadonlyMap<string, string>;
  /** What keeps a module from being parsed, or an import from being found. */
  readonly flaws: readonly Message[];
}

export async function scan(given: Paths): Promise<Sources> {
  const { modules, named } = await list(given);
  const stamps = new Map(named.map((file) => [resolve(file), stampOf(file)]));
  const plugin: Plugin = {
    name: "stamps",
    setup: ({ onLoad }) =>
      onLoad({ filter: /./ }, ({ path }) => {
        if (!stamps.has(path)) stamps.set(path, stampOf(path));
        return isInPackage(path) || !PARSED.test(extname(path)) ? { contents: "", loader: "js" } : undefined;
      }),
  };
  const flaws = await build({
    entryPoints: modules.map((file, index) => ({ in: resolve(file), out: `${index}` })),
    bundle: true,
    external: ["oncrd"],
    platform: "node",
    format: "esm",
    outdir: "unused",
    write: false,
    logLevel: "silent",
    plugins: [plugin],
  }).then(
    () => [],
    (failure: BuildFailure) => failure.errors ?? [],
  );
  return { named, stamps, flaws };
}

/** Resolves once the files differ from `sources` and have come to rest, or `signal` has fired. */
export async function untilChanged(given: Paths, sources: Sources, signal: AbortSignal): Promise<void> {
  const files = [...sources.stamps.keys()];
  const look = async (): Promise<string> => JSON.stringify([(await list(given)).named, files.map(stampOf)]);
  const flawsOf = ({ flaws }: Sources): string =>
    flaws
      .map(({ text }) => text)
      .sort()
      .join();
  let seen = JSON.stringify([sources.named, [...sources.stamps.values()]]);
  for (let polls = 1; !signal.aborted && (await look()) === seen; polls++) {
    const scans = sources.flaws.length > 0 && polls % SCAN_EVERY === 0;
    if (scans && flawsOf(await scan(given)) !== flawsOf(sources)) break;
    await sleep(POLL_MS, signal);
  }
  for (let now = await look(); !signal.aborted && now !== seen; now = await look()) {
    seen = now;
    await sleep(QUIET_MS, signal);
  }
}

export function isInPackage(path: string): boolean {
  return path.includes(`${sep}node_modules${sep}`);
}

/** Differs once a CRD file has changed, come or gone. */
export async function stampsOfCrdFiles(crds: readonly string[]): Promise<string> {
  return JSON.stringify((await listEach(crds, filesAt)).map((file) => [file, stampOf(file)]));
}

async function list({ paths, crds }: Paths): Promise<{ modules: string[]; named: string[] }> {
  const modules = await listEach(paths, modulesAt);
  return { modules, named: [...modules, ...(await listEach(crds, filesAt))] };
}

/** Loading says what is wrong with a path. */
async function listEach(
  paths: readonly string[],
  at: (path: string) => Promise<string[]>,
): Promise<string[]> {
  return (await Promise.all(paths.map((path) => at(path).catch(() => [])))).flat();
}

function stampOf(file: string): string {
  const stats = unlessThrows(() => statSync(file));
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "unreadable";
}
