import { BlockList, isIP } from "node:net";
import { InputError } from "../../input/validation.js";
import { hostOf, type ProxyChoice } from "./access.js";

/** The names of a Service, which mean nothing outside its cluster. */
const SERVICE_NAME = /^kubernetes(\.default)?$|\.svc(\.cluster\.local)?\.?$/;

export function isServerUrl(url: string): boolean {
  return /^https?:\/\//i.test(url) && URL.canParse(url);
}

export function isProxyUrl(url: string): boolean {
  return /^(https?|socks5h?):\/\/[^/]/i.test(url) && URL.canParse(url);
}

function isLoopback(server: URL): boolean {
  return /^(localhost|127(\.\d+){3}|::1)$/.test(hostOf(server));
}

/** kubectl sends no credentials over plain HTTP. Here they may go to this machine, but no further. */
export function isInTheClear(server: URL): boolean {
  return server.protocol === "http:" && !isLoopback(server);
}

/** A cluster's own proxy, or else the environment's. */
export function proxyFor(server: URL, proxyUrl: string | undefined): ProxyChoice | undefined {
  return proxyUrl ? { url: proxyUrl, optional: false } : proxyFromEnvironment(server, process.env);
}

/** The proxy that the environment names for a server. Outside a pod, these are Go's rules. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): ProxyChoice | undefined {
  const given = (env.HTTPS_PROXY || env.https_proxy)?.trim();
  if (!given || server.protocol !== "https:" || isLoopback(server)) return undefined;
  const host = hostOf(server);
  const exceptions = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",");
  if (exceptions.some((each) => covers(each.trim(), host, server.port || "443"))) return undefined;

  // A pod is often given a proxy for the internet, by someone who did not think of its clusters.
  const ownServer = env.KUBERNETES_SERVICE_HOST;
  if (ownServer && (host === ownServer || SERVICE_NAME.test(host))) return undefined;
  const url = given.includes("://") ? given : `http://${given}`;
  if (isProxyUrl(url)) return { url, optional: Boolean(ownServer) };
  if (ownServer) return undefined;
  throw new InputError("HTTPS_PROXY must be an http://, https:// or socks5:// URL. Correct it or unset it.");
}

/** Whether one entry of NO_PROXY covers a host and port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInNetwork(host, network, Number(bits));
  const [, bracketed, plain, onlyPort = port] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  const name = bracketed ?? plain ?? entry;
  if (!name || onlyPort !== port) return false;
  if (isIP(name) || isIP(host)) return isInNetwork(host, name, isIP(name) === 6 ? 128 : 32);
  const suffix = name.replace(/^\*\./, ".");
  return suffix.startsWith(".") ? host.endsWith(suffix) : `.${host}`.endsWith(`.${suffix}`);
}

function isInNetwork(host: string, network: string, bits: number): boolean {
  const version = isIP(network);
  if (!version || version !== isIP(host) || bits > (version === 6 ? 128 : 32)) return false;
  const family = version === 6 ? "ipv6" : "ipv4";
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}
