import { readFile } from "node:fs/promises";
import { MusterError } from "../model/errors.ts";
import { isLoopback } from "../model/loopback.ts";
import type { ServerOptions } from "./context.ts";
import { withErrorContext } from "./error-context.ts";

/** Refuses settings under which tokens would cross a network in the clear, or nobody could sign in. */
export async function checkExposure({ listen, config }: ServerOptions): Promise<void> {
  const { tls, trustedProxies, oidc, advertise } = config;
  if (!isLoopback(listen.host) && !tls && trustedProxies.length === 0) {
    const advice = "give --tls-cert and --tls-key, or, if a proxy provides TLS, name it with --trusted-proxy";
    throw new MusterError("Invalid", `${listen.host} is beyond loopback, so it needs TLS; ${advice}`);
  }
  if (!oidc) return;
  if (advertise === undefined) {
    throw new MusterError("Invalid", "oidc needs advertise: the URL to which the provider sends browsers back");
  }
  const { protocol, hostname } = new URL(advertise);
  if (protocol !== "https:" && !isLoopback(hostname)) {
    throw new MusterError("Invalid", `oidc needs an https URL in advertise, since ${hostname} is beyond loopback`);
  }
  const file = oidc.clientSecretFile;
  if (file === undefined) return;
  const secret = await withErrorContext("cannot read oidc.clientSecretFile", () => readFile(file, "utf8"));
  if (secret.trim() === "") throw new MusterError("Invalid", `oidc.clientSecretFile: ${file} is empty`);
}
