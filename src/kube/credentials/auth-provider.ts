import { unlessThrows } from "../../input/unless-throws.js";
import type { Identity, ProviderEntry } from "./entries.js";
import { outputOf } from "./program.js";

/** The exec plugin that takes the place of each auth-provider. */
const SUCCESSORS = new Map([
  ["oidc", "kubectl oidc-login"],
  ["gcp", "gke-gcloud-auth-plugin"],
  ["azure", "kubelogin"],
]);

/** A variable, as any user can read a command's arguments. It is set only during one synchronous call. */
const ANSWER = "ONCRD_PROVIDER_ANSWER";

export function isKnownProvider({ name = "" }: ProviderEntry): boolean {
  return SUCCESSORS.has(name);
}

/** Why a provider can give no token now, if it cannot. */
export function providerFlaw(provider: ProviderEntry): string | undefined {
  const successor = SUCCESSORS.get(provider.name ?? "");
  if (!successor) return "its auth-provider is none of oidc, gcp and azure. Use an exec plugin.";
  if (storedToken(provider) || hasCommand(provider)) return undefined;
  return `the token of the ${provider.name} auth-provider is missing or has expired. Use the exec plugin "${successor}", which renews it.`;
}

/** The token in the kubeconfig while it lasts, and then one from the provider's command. */
export async function askProvider(
  provider: ProviderEntry,
  refused: boolean,
  signal?: AbortSignal,
): Promise<Identity> {
  const flaw = providerFlaw(provider);
  if (flaw) throw new Error(`cannot get credentials: ${flaw}`);
  const stored = storedToken(provider);
  return stored && !(refused && hasCommand(provider)) ? stored : renewedToken(provider, signal);
}

const hasCommand = ({ name, config }: ProviderEntry): boolean =>
  name !== "oidc" && Boolean(config?.["cmd-path"]);

/** client-node reads the command's answer when it finds no token, and writes what it has read into the config. */
async function renewedToken(
  { name = "", config: given }: ProviderEntry,
  signal?: AbortSignal,
): Promise<Identity> {
  // Not from the package's index, which would put all of its API classes into every operator.mjs.
  const authenticator =
    name === "gcp"
      ? new (await import("@kubernetes/client-node/dist/gcp_auth.js")).GoogleCloudPlatformAuth()
      : new (await import("@kubernetes/client-node/dist/azure_auth.js")).AzureAuth();
  // client-node would block the process for as long as the command takes. So the command runs here, and
  // client-node gets one that only repeats the answer. Errors may quote arguments or output, and so a secret.
  const command = `"${given?.["cmd-path"]}" ${given?.["cmd-args"] ?? ""}`;
  const answer = await outputOf({ command, shell: true, signal }).catch(() => "");
  const repeat = { "cmd-path": "printenv", "cmd-args": ANSWER };
  const config: Record<string, unknown> = { ...given, ...repeat, "access-token": undefined };
  process.env[ANSWER] = String(answer);
  const reading = authenticator.applyAuthentication({ name, authProvider: { config } }, { headers: {} });
  delete process.env[ANSWER];
  await reading.catch(() => {});
  const token = String(config["access-token"] ?? "");
  if (token) return { token, expiresAt: Date.parse(String(config.expiry)) || undefined };
  throw new Error(
    `cannot get credentials: the cmd-path of the ${name} auth-provider gave no token. It must print JSON, and the config needs a token-key and an expiry-key.`,
  );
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
  const claims = Buffer.from(token.split(".")[1] ?? "", "base64url").toString();
  return unlessThrows(() => JSON.parse(claims).exp * 1000) || undefined;
}
