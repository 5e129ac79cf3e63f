import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { unlessThrows } from "../input/unless-throws.js";
import { isRecord } from "../input/validation.js";
import { readConfiguration } from "../input/yaml/read.js";
import { Source } from "../input/yaml/source.js";
import { messageOf } from "../telemetry/logger.js";

export type Progress = (line: string) => void;

const OFFICIAL_INDEX =
  "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
const VERSION = "v1.34.1";
const ARCHITECTURES: Record<string, string> = { x64: "amd64", ppc64: "ppc64le" };

export const ARCHIVE = `envtest-${VERSION}-${process.platform}-${ARCHITECTURES[process.arch] ?? process.arch}.tar.gz`;

/** Unpacks controller-tools' envtest release into `folder`, once its SHA-512 matches the index. */
export async function downloadEnvtest(
  folder: string,
  indexUrl: string | undefined = OFFICIAL_INDEX,
  progress: Progress,
): Promise<void> {
  const { hash, selfLink: link } = entryIn(await (await download(indexUrl)).text());
  if (typeof hash !== "string" || typeof link !== "string") {
    throw new Error(`${shown(indexUrl)} does not list ${ARCHIVE}.`);
  }

  progress(`downloading ${shown(link)}`);
  await mkdir(folder, { recursive: true });
  const archive = join(folder, ARCHIVE);
  const actual = await save(await download(link), archive, progress);
  if (actual !== hash) throw new Error(`${ARCHIVE} has the SHA-512 ${actual}, but the index says ${hash}.`);

  // The programs are in controller-tools/envtest/.
  await promisify(execFile)("tar", ["-xzf", archive, "-C", folder, "--strip-components=2"]);
  await rm(archive);
}

/** What the index says of our archive. A proxy's login page, which need not be YAML, says nothing. */
function entryIn(index: string): Record<string, unknown> {
  let entry = unlessThrows(() => readConfiguration(new Source("the index", index)));
  for (const key of ["releases", VERSION, ARCHIVE]) entry = isRecord(entry) ? entry[key] : undefined;
  return isRecord(entry) ? entry : {};
}

async function download(url: string): Promise<Response> {
  if (!URL.canParse(url)) throw new Error(`${JSON.stringify(url)} is not a URL.`);
  if (new URL(url).password) throw new Error(`${shown(url)} must not carry a password.`);
  const response = await fetch(url).catch((error: Error) => {
    throw new Error(`cannot reach ${shown(url)} (${messageOf(error.cause ?? error)}).`);
  });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`${shown(url)} answered ${response.status}.`);
}

/** Writes the body to a file, reporting each tenth, and returns its SHA-512. */
async function save(response: Response, file: string, progress: Progress): Promise<string> {
  const size = Number(response.headers.get("content-length"));
  const step = size ? size / 10 : 5e6;
  const hash = createHash("sha512");
  let received = 0;
  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const chunk of response.body ?? []) {
      const before = Math.floor(received / step);
      received += chunk.length;
      hash.update(chunk);
      const share = size ? ` (${Math.floor((100 * received) / size)}%)` : "";
      if (received === size || Math.floor(received / step) > before) {
        progress(`${(received / 1e6).toFixed(1)} MB${share}`);
      }
      yield chunk;
    }
  }
  await writeFile(file, chunks()).catch((error: Error) => {
    throw new Error(`the download of ${ARCHIVE} stopped after ${received} bytes (${error.message}).`);
  });
  return hash.digest("hex");
}

/** A URL without the parts in which a mirror's credentials travel. */
function shown(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}
