import { isRecord } from "../../input/validation.js";
import type { Identity, ProviderEntry } from "./entries.js";
import { askProgram } from "./program.js";

/** The exec plugin that takes the place of each auth-provider. */
const SUCCESSORS = new Map([
  ["oidc", "kubectl oidc-login"],
  ["gcp", "gke-gcloud-auth-plugin"],
  ["azure", "kubelogin"],
]);

export function isKnownProvider({ name = "" }: ProviderEntry): boolean {
  return SUCCESSORS.has(name);
}

/** Why a provider can give no token now, if it cannot. */
export function providerFlaw(provider: ProviderEntry): string | undefined {
  const successor = SUCCESSORS.get(provider.name ?? "");
  if (!successor) return "its auth-provider is none of oidc, gcp and azure. Use an exec plugin.";
  if (storedToken(provider) || provider.config?.["cmd-path"]) return undefined;
  return `the token of the ${provider.name} auth-provider is missing or has expired. Use the exec plugin "${successor}", which renews it.`;
}

/** The token in the kubeconfig while it lasts, and then one from the provider's command. */
export async function askProvider(
  provider: ProviderEntry,
  refused: boolean,
  signal: AbortSignal | undefined,
): Promise<Identity> {
  const flaw = providerFlaw(provider);
  if (flaw) throw new Error(`cannot get credentials: ${flaw}`);
  const config = provider.config ?? {};
  const stored = storedToken(provider);
  if (stored && !(refused && config["cmd-path"])) return stored;
  try {
    const command = `"${config["cmd-path"]}" ${config["cmd-args"] ?? ""}`;
    const answer = await askProgram({ command, shell: true, signal });
    const token = valueAt(answer, config["token-key"]);
    if (!token || typeof token !== "string") throw new Error("its answer has nothing at the token-key");
    return { token, expiresAt: Date.parse(String(valueAt(answer, config["expiry-key"]))) || undefined };
  } catch (error) {
    throw new Error(`cannot get credentials from the auth-provider's cmd-path: ${(error as Error).message}`);
  }
}

function storedToken({ name, config }: ProviderEntry): Identity | undefined {
  const token = config?.[name === "oidc" ? "id-token" : "access-token"];
  if (!token || typeof token !== "string") return undefined;
  const expiresAt =
    name === "oidc"
      ? expiryOfJwt(token)
      : Date.parse(String(config?.expiry)) || Number(config?.["expires-on"]) * 1000 || undefined;
  return expiresAt !== undefined && expiresAt <= Date.now() ? undefined : { token, expiresAt };
}

function expiryOfJwt(token: string): number | undefined {
  try {
    return JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()).exp * 1000 || undefined;
  } catch {
    return undefined;
  }
}

/** `path` is written as `{.credential.access_token}`. */
function valueAt(answer: unknown, path: unknown): unknown {
  const fields = String(path).match(/[\w-]+/g) ?? [];
  return fields.reduce((value, field) => (isRecord(value) ? value[field] : undefined), answer);
}
