import { BlockList, isIP } from "node:net";
import type { FastifyRequest } from "fastify";
import { digestOfToken } from "../../auth/tokens.ts";
import { isLoopback } from "../../model/loopback.ts";
import { REPLICA_HEADER } from "../replicas/forwarder.ts";
import type { Replicas } from "../replicas/replicas.ts";

/** Where a request comes from. */
export interface Provenance {
  readonly address: string;
  /** Whether another replica has forwarded the request. */
  readonly isForwarded: boolean;
  /** Whether the request comes from this machine and through no proxy, which may speak for a remote client. */
  readonly isLocal: boolean;
}

/** Anyone can write X-Forwarded-For, so each entry is believed only if a follower or a trusted proxy added it. */
export function tracer(
  trustedProxies: readonly string[],
  replicas: Replicas | undefined,
): (request: Pick<FastifyRequest, "headers" | "socket">) => Promise<Provenance> {
  const trusted = new BlockList();
  for (const [network = "", bits] of trustedProxies.map((entry) => entry.split("/"))) {
    if (bits === undefined) trusted.addAddress(network, familyOf(network));
    else trusted.addSubnet(network, Number(bits), familyOf(network));
  }
  const isProxy = (address: string): boolean => trustedProxies.length > 0 && trusted.check(address, familyOf(address));

  return async ({ headers, socket: { remoteAddress = "", localAddress } }) => {
    const replica = headers[REPLICA_HEADER]?.toString();
    const isForwarded = replica !== undefined && ((await replicas?.isOwnersToken(digestOfToken(replica))) ?? false);
    const hops = headers["x-forwarded-for"]?.toString().split(",") ?? [];
    const isLocal =
      (remoteAddress === localAddress || isLoopback(remoteAddress)) && hops.length === 0 && !("forwarded" in headers);
    let address = bare(remoteAddress);
    for (const [at, hop] of hops.reverse().map(bare).entries()) {
      if (!isIP(hop) || !((at === 0 && isForwarded) || isProxy(address))) break;
      address = hop;
    }
    return { address, isForwarded, isLocal };
  };
}

/** Normalizes an address. Some proxies add the port, and a dual-stack socket writes IPv4 as IPv6. */
function bare(written: string): string {
  const text = written.trim();
  const [, v4, v6] = /^(?:([\d.]+)|\[(.*)\])(?::\d+)?$/.exec(text) ?? [];
  return (v4 ?? v6 ?? text).replace(/^::ffff:(?=\d+\.)|%.*$/gi, "");
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return address.includes(":") ? "ipv6" : "ipv4";
}
