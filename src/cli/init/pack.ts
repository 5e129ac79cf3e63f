import { exec } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { InputError } from "../../input/validation.js";

interface PackageJson {
  readonly name: string;
  readonly version: string;
  readonly files: readonly string[];
}

export function packageRoot(): string {
  return dirname(createRequire(import.meta.url).resolve("oncrd/package.json"));
}

/** The running package as a tarball. It is not on the registry, so a new project carries its own copy. */
export async function packSelf(): Promise<Buffer> {
  const root = packageRoot();
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as PackageJson;
  const staging = mkdtempSync(join(tmpdir(), "oncrd-"));
  try {
    for (const entry of [...manifest.files, "README.md", "LICENSE"]) {
      if (existsSync(join(root, entry))) cpSync(join(root, entry), join(staging, entry), { recursive: true });
    }
    // npm 10 runs `prepare` despite --ignore-scripts, and an installed package has nothing to compile.
    const packed = { ...manifest, scripts: undefined, devDependencies: undefined };
    writeFileSync(join(staging, "package.json"), `${JSON.stringify(packed, null, 2)}\n`);
    await promisify(exec)("npm pack --pack-destination . --loglevel error", { cwd: staging }).catch(
      ({ stderr }: { stderr: string }) => {
        throw new InputError(`"oncrd init" needs a working npm on PATH to pack oncrd: ${stderr.trim()}`);
      },
    );
    return readFileSync(join(staging, `${manifest.name}-${manifest.version}.tgz`));
  } finally {
    rmSync(staging, { recursive: true });
  }
}
