import { BlockList, isIP } from "node:net";
import { badCredentials, type Environment } from "./credentials.ts";

const NEVER_PROXIED = ["localhost", "127.0.0.0/8", "::1"];

export function parseProxy(source: string, text: string): URL {
  const address = text.includes("://") ? text : `http://${text}`;
  const proxy = URL.canParse(address) ? new URL(address) : undefined;
  if (proxy?.protocol === "http:" || proxy?.protocol === "https:") return proxy;
  throw badCredentials(`${source} must be an http:// or https:// address`);
}

/** Reads HTTPS_PROXY and NO_PROXY as kubectl does. */
export function proxyFromEnvironment(server: URL, env: Environment): URL | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  if (!proxy) return undefined;
  const exceptions = [...NEVER_PROXIED, ...(env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",")];
  return exceptions.some((exception) => covers(exception.trim(), server))
    ? undefined
    : parseProxy("HTTPS_PROXY", proxy);
}

/** Returns a URL's host as a socket needs it, with no brackets around an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

function covers(exception: string, server: URL): boolean {
  if (exception === "*") return true;
  const host = hostOf(server);
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(exception) ?? [];
  if (network) return inNetwork(host, network, Number(bits));

  const [, name = exception, port] = /^\[(.+)\](?::(\d+))?$/.exec(exception) ?? /^([^:]+):(\d+)$/.exec(exception) ?? [];
  if (name === "" || (port !== undefined && Number(port) !== portOf(server))) return false;
  if (isIP(name) || isIP(host)) return inNetwork(host, name);
  // With a leading dot, a domain covers only what is under it.
  return /^\*?\./.test(name) ? host.endsWith(name.replace("*", "")) : host === name || host.endsWith(`.${name}`);
}

function inNetwork(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  if (version === 0 || isIP(host) !== version) return false;
  const [family, width] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (bits !== undefined && bits > width) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? width, family);
  return list.check(host, family);
}
