import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Pair {
  readonly cert: string;
  readonly key: string;
  /** The files are this with `.crt` and `.key`. */
  readonly path: string;
}

export const AUTHORITY = "basicConstraints=critical,CA:true";

/** Writes a certificate with one extension, and its key. Without an issuer it signs itself. */
export function issue(folder: string, name: string, extension: string, issuer?: Pair): Pair {
  const path = join(folder, name);
  const openssl = (args: string, ...more: string[]) =>
    execFileSync("openssl", [...args.split(" "), ...more], { cwd: folder, stdio: "pipe" });
  writeFileSync(`${path}.ext`, extension);
  openssl(
    `req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.csr`,
  );
  const signer = issuer
    ? ["-CA", `${issuer.path}.crt`, "-CAkey", `${issuer.path}.key`, "-CAcreateserial"]
    : ["-signkey", `${path}.key`];
  openssl(`x509 -req -days 2 -in ${name}.csr -extfile ${name}.ext -out ${name}.crt`, ...signer);
  return { cert: readFileSync(`${path}.crt`, "utf8"), key: readFileSync(`${path}.key`, "utf8"), path };
}
