import { isIPv6 } from "node:net";
import { join } from "node:path";
import { type Clock, systemClock } from "../../runtime/clock.ts";
import {
  badCredentials,
  bearer,
  type Environment,
  IdentityCache,
  type KubeCredentials,
  readText,
} from "./credentials.ts";
import { proxyFromEnvironment } from "./proxy.ts";

export interface InClusterOptions {
  readonly env?: Environment;
  /** Where the service account is mounted. */
  readonly folder?: string;
  readonly clock?: Clock;
}

/** Reads the service account of this process's pod. The kubelet replaces its token from time to time. */
export async function credentialsInCluster({
  env = process.env,
  folder = "/var/run/secrets/kubernetes.io/serviceaccount",
  clock = systemClock,
}: InClusterOptions = {}): Promise<KubeCredentials> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw badCredentials(
      "this process is not in a pod (KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is unset); give it a kubeconfig",
    );
  }
  const address = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  if (!URL.canParse(address)) {
    throw badCredentials(`KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT give ${address}, which is no address`);
  }
  const server = new URL(address);
  const read = (name: string): Promise<string> => readText("the service account's", join(folder, name));
  const identities = IdentityCache.reread(clock, async () => ({
    authorization: bearer(await read("token"), "the service account's token"),
  }));
  await identities.current();
  const namespace = (await read("namespace")).trim();
  return { server, namespace, ca: await read("ca.crt"), proxy: proxyFromEnvironment(server, env), identities };
}
