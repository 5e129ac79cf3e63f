import { join } from "node:path";
import { type CrdDefinition, converts } from "../../definitions/crd/definition.js";
import { crdManifest } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import type { Item } from "../../manager/items.js";
import { convertedCrds } from "../../manager/webhooks/needed.js";
import { escapeControls } from "../../telemetry/logger.js";
import { crdsOf } from "../crds/defined.js";
import { parseWebhookService } from "../crds/output.js";
import { hubTrips } from "../crds/round-trip/round-trip.js";
import { note, refuseUnaccepted } from "../crds/verdict.js";
import { checkVersions } from "../crds/versions.js";
import { UsageError } from "../flags.js";
import { itemsOf, loadModules } from "../load.js";
import { toYaml } from "../to-yaml.js";
import { bundle, withCrds } from "./bundle.js";
import { doubtsAbout, refuseNativePackages } from "./obstacles.js";
import { MARK, writeOutput } from "./output.js";
import { findProject } from "./project.js";
import { tryBundle } from "./trial.js";
import { chartValues, type ValuesOptions } from "./values.js";

export interface BuildOptions extends ValuesOptions {
  readonly out: string;
  readonly external: readonly string[];
  readonly accept: readonly string[];
}

const LINGER_MS = 200;
const PACKAGE_NAME = /^(@[\w-][\w.-]*\/)?[\w-][\w.-]*$/;

/** `oncrd build`: writes what is deployed. */
export async function build(paths: readonly string[], options: BuildOptions): Promise<void> {
  // A timer or a connection that a module opened must not keep the process.
  await makeAndWrite(paths, options).finally(() => setTimeout(() => process.exit(), LINGER_MS).unref());
}

/** Nothing is written until all of it has been made and tried. */
async function makeAndWrite(paths: readonly string[], options: BuildOptions): Promise<void> {
  const { out, external, accept, webhookService } = options;
  if (out === "") throw new UsageError("--out needs a folder");
  for (const name of external) checkExternal(name);
  const webhook = webhookService === undefined ? undefined : parseWebhookService(webhookService);

  // Before the modules are loaded, as a native package whose install script has not run would fail there unexplained.
  const project = await findProject(paths);
  const { code: bundled, map, inputs } = await bundle(project, external);
  await refuseNativePackages(project.root, inputs);

  const loaded = await loadModules(paths);
  const crds = crdsOf(loaded);
  const items = itemsOf(loaded);
  refuseUnserved(crds, items);
  const { values, notes } = chartValues(items, options);
  const manifests = crds.map((crd) => crdManifest(crd, webhook));
  const code = withCrds(bundled, manifests);
  refuseUnaccepted(await checkVersions(crds, hubTrips), accept);

  const doubts = await doubtsAbout(project.root, inputs);
  const failure = await tryBundle(code, project.root, external);
  if (failure) {
    const next = doubts.length > 0 ? doubts : ["Leave the package that fails out with --external NAME."];
    throw new InputError([`the modules load, but not once they are bundled: ${failure}`, ...next].join("\n"));
  }

  const files = new Map([
    ["operator.mjs", code],
    ["operator.mjs.map", map],
    ["values.yaml", marked(values)],
    ...manifests.map((crd) => [`crds/${crd.metadata.name}.yaml`, marked(crd)] as const),
  ]);
  await writeOutput(out, files);
  for (const line of [...doubts, ...notes]) note(line);
  for (const [name, text] of files)
    console.log(escapeControls(`wrote ${join(out, name)} (${Math.ceil(Buffer.byteLength(text) / 1000)} kB)`));
}

function checkExternal(name: string): void {
  if (name === "oncrd") throw new UsageError("--external: oncrd itself is always bundled");
  if (!PACKAGE_NAME.test(name))
    throw new UsageError(`--external must be a package's name, such as "sharp", not ${JSON.stringify(name)}`);
}

/** Nothing would answer for its conversion, so none of its objects could be read in another version. */
function refuseUnserved(crds: readonly CrdDefinition[], items: readonly Item[]): void {
  const served = convertedCrds(items).map(({ name }) => name);
  const unserved = crds.find((crd) => converts(crd) && !served.includes(crd.name));
  if (!unserved) return;
  throw new InputError(
    `${unserved.name} has "up" and "down", but no controller or webhook uses it, so its conversion would not be served. Use it in one, or do not export it.`,
  );
}

function marked(document: object): string {
  return `# ${MARK}\n${toYaml(document)}`;
}
