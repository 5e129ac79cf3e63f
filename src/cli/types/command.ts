import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { InputError } from "../../input/validation.js";
import type { AccessOptions } from "../../kube/credentials/host.js";
import { isDnsName } from "../../kube/resource.js";
import { messageOf } from "../../telemetry/logger.js";
import { distinctCrds, MANIFEST, readCrdFiles } from "../crd-files.js";
import { UsageError } from "../flags.js";
import { installedCrds } from "./installed.js";
import { servedVersions } from "./names.js";
import { renderTypes } from "./render.js";

interface TypesOptions extends AccessOptions {
  readonly out?: string | undefined;
}

/** `oncrd types`: prints or writes the types and constants of the CRDs in files, folders or a cluster. */
export async function types(sources: readonly string[], { out, ...access }: TypesOptions): Promise<void> {
  if (out !== undefined && !/(?<!\.d)\.[cm]?ts$/.test(out))
    throw new UsageError(`--out must name a module, such as types/index.ts, not ${JSON.stringify(out)}`);
  const names = sources.filter(isCrdName);
  const inFiles = await readCrdFiles(sources.filter((source) => !names.includes(source)));
  const found = distinctCrds([...inFiles, ...(await installedCrds(names, access))]);
  const served = found.filter(({ crd }) => servedVersions(crd).length > 0);
  for (const { crd } of found.filter((each) => !served.includes(each)))
    console.error(`note: ${crd.metadata.name} is left out, as none of its versions has "served: true"`);
  if (served.length === 0) throw new InputError("there is no served version to write types for");

  const code = await renderTypes(served);
  if (out === undefined) return void process.stdout.write(code);
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, code);
  } catch (error) {
    throw new InputError(`cannot write ${out}: ${messageOf(error)}`);
  }
}

function isCrdName(source: string): boolean {
  return isDnsName(source) && source.includes(".") && !MANIFEST.test(source) && !existsSync(source);
}
