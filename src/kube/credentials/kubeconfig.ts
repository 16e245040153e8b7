// Turns a kubeconfig into credentials. The official `KubeConfig` (@kubernetes/client-node 1.4; 2.0 does not load on
// Node 20) cannot do this job. In place of this code it failed 24 of the 61 tests of kubeconfigs and credentials:
// - It ignores `tokenFile`, so requests go out as anonymous, and it drops `as-uid`, `as-groups` and `as-user-extra`.
// - It reads the file that `token-file` names while it parses, before an upload can be checked.
// - Its errors quote the YAML and a plugin's output, tokens included, and a cluster's status would show them.
// - A plugin gets no KUBERNETES_EXEC_INFO and no time limit, and its cached token cannot be dropped after a 401.
// It also adds 65 MB to an installation of 59 MB and takes 0.5 s to import, or 1.4 MB and 80 ms when bundled.
import { dirname, resolve } from "node:path";
import { stringify } from "yaml";
import { type Clock, systemClock } from "../../runtime/clock.ts";
import { chooseContext, type KubeconfigContext, type UserEntry } from "./context.ts";
import {
  badCredentials,
  bearer,
  type Environment,
  IdentityCache,
  type KubeCredentials,
  type KubeIdentity,
  parseCertificate,
  readText,
} from "./credentials.ts";
import { runExecPlugin } from "./exec-plugin.ts";
import { parseProxy, proxyFromEnvironment } from "./proxy.ts";

export interface KubeconfigOptions {
  /** The context to use. Default: the current context, or the only one. */
  readonly context?: string;
  /** The environment for proxy settings and exec plugins. Default: this process's. */
  readonly env?: Environment;
  readonly clock?: Clock;
}

export interface KubeconfigTextOptions extends KubeconfigOptions {
  /** Lets the text run an exec plugin, as the user of this process. */
  readonly allowExec?: boolean;
  /** Lets the text name files, and says what their paths are relative to. */
  readonly filesFrom?: string;
}

export async function credentialsFromFile(path: string, options: KubeconfigOptions = {}): Promise<KubeCredentials> {
  const text = await readText("the kubeconfig", path);
  return credentialsFromText(text, { ...options, allowExec: true, filesFrom: dirname(path) });
}

/** Refuses text that would run a program or read a file, unless the options allow that. So uploads are safe to pass. */
export async function credentialsFromText(text: string, options: KubeconfigTextOptions = {}): Promise<KubeCredentials> {
  const { env = process.env, clock = systemClock } = options;
  const { namespace = "default", cluster, user } = confine(chooseContext(text, options.context), options);
  const server = parseServer(cluster.server);
  const insecure = cluster["insecure-skip-tls-verify"];
  const ca = await readPem(cluster, "certificate-authority");
  if (ca !== undefined) parseCertificate("the certificate-authority", ca);
  if (ca !== undefined && insecure) {
    throw badCredentials("the kubeconfig sets both a certificate-authority and insecure-skip-tls-verify; keep one");
  }

  // As with kubectl, a token or certificate in the file wins over a plugin.
  const { authorization, cert, key } = await readIdentity(user);
  const exec = (authorization ?? cert ?? key) === undefined ? user.exec : undefined;
  const identities = exec
    ? new IdentityCache(clock, () => runExecPlugin(exec, cluster, ca, env))
    : IdentityCache.reread(clock, () => readIdentity(user));
  // A plugin is not run until a request needs it: its failure may be temporary, unlike a fault in the text.
  if (!exec) await identities.current();

  const proxy = cluster["proxy-url"]
    ? parseProxy("proxy-url", cluster["proxy-url"])
    : proxyFromEnvironment(server, env);
  const serverName = cluster["tls-server-name"];
  return { server, namespace, ca, serverName, insecure, proxy, headers: impersonation(user), identities };
}

/** Returns one context of a kubeconfig file as text that names no other file. An exec plugin stays as it is. */
export async function flattenKubeconfig(path: string, context?: string): Promise<string> {
  const chosen = chooseContext(await readText("the kubeconfig", path), context);
  const { name, namespace, cluster, user } = confine(chosen, { allowExec: true, filesFrom: dirname(path) });
  const inline = async <Field extends string>(entry: PemFields<Field>, field: Field) => {
    const pem = await readPem(entry, field);
    return { [field]: undefined, [`${field}-data`]: pem && Buffer.from(pem).toString("base64") };
  };
  const flatUser = {
    ...user,
    ...(await inline(user, "client-certificate")),
    ...(await inline(user, "client-key")),
    token: (await readToken(user))?.trim(),
    tokenFile: undefined,
  };
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { ...cluster, ...(await inline(cluster, "certificate-authority")) } }],
    users: [{ name, user: flatUser }],
  });
}

/** Refuses what the options do not allow, and makes every path absolute. */
function confine(context: KubeconfigContext, { allowExec, filesFrom }: KubeconfigTextOptions): KubeconfigContext {
  const { cluster, user } = context;
  const locate = (field: string, path: string | undefined): string | undefined => {
    if (path === undefined) return undefined;
    if (filesFrom !== undefined) return resolve(filesFrom, path);
    throw badCredentials(`the kubeconfig names a file in ${field}, which is not allowed here; put its content inline`);
  };
  let { exec } = user;
  if (exec && !allowExec) {
    throw badCredentials("the kubeconfig runs an exec plugin, which is not allowed here; use a token or a certificate");
  }
  // A bare name is looked up on PATH.
  if (exec?.command.includes("/")) exec = { ...exec, command: resolve(filesFrom ?? "", exec.command) };
  return {
    ...context,
    cluster: { ...cluster, "certificate-authority": locate("certificate-authority", cluster["certificate-authority"]) },
    user: {
      ...user,
      exec,
      tokenFile: locate("tokenFile", user.tokenFile),
      "client-certificate": locate("client-certificate", user["client-certificate"]),
      "client-key": locate("client-key", user["client-key"]),
    },
  };
}

function parseServer(text: string): URL {
  const address = text.includes("://") ? text : `https://${text}`;
  const server = URL.canParse(address) ? new URL(address) : undefined;
  if (server?.protocol !== "https:") throw badCredentials("the kubeconfig's server must be an https:// address");
  if (server.username || server.password) {
    throw badCredentials("the kubeconfig's server has a user name or password in it; put them under its user");
  }
  return server;
}

type PemFields<Field extends string> = { readonly [Name in Field | `${Field}-data`]?: string };

async function readPem<Field extends string>(entry: PemFields<Field>, field: Field): Promise<string | undefined> {
  const data = entry[`${field}-data`];
  if (data !== undefined) return Buffer.from(data, "base64").toString();
  const path = entry[field];
  return path === undefined ? undefined : readText(field, path);
}

async function readToken({ token, tokenFile }: UserEntry): Promise<string | undefined> {
  return tokenFile === undefined ? token : readText("tokenFile", tokenFile);
}

async function readIdentity(user: UserEntry): Promise<KubeIdentity> {
  const token = await readToken(user);
  const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64")}`;
  return {
    authorization: token === undefined ? basic : bearer(token, user.tokenFile ?? "the kubeconfig's token"),
    cert: await readPem(user, "client-certificate"),
    key: await readPem(user, "client-key"),
  };
}

function impersonation(user: UserEntry): Record<string, string | string[]> {
  // Node sends a header's characters as single bytes.
  const utf8 = (text: string): string => Buffer.from(text).toString("latin1");
  const headers: Record<string, string | string[]> = {};
  if (user.as) headers["impersonate-user"] = utf8(user.as);
  if (user["as-uid"]) headers["impersonate-uid"] = utf8(user["as-uid"]);
  if (user["as-groups"]) headers["impersonate-group"] = user["as-groups"].map(utf8);
  for (const [name, values] of Object.entries(user["as-user-extra"] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(name).toLowerCase()}`] = values.map(utf8);
  }
  return headers;
}
