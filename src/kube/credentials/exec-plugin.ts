import { type ExecFileException, execFile } from "node:child_process";
import { z } from "zod";
import { excerpt } from "../errors.ts";
import type { ClusterEntry, ExecEntry } from "./context.ts";
import { badCredentials, bearer, type Environment, type ExpiringIdentity } from "./credentials.ts";

const TIMEOUT_MS = 60_000;
const CONFIG_EXTENSION = "client.authentication.k8s.io/exec";

const execCredential = z.object({
  apiVersion: z.string(),
  kind: z.literal("ExecCredential"),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
  }),
});

/** Asks a credential plugin, such as `aws eks get-token`, for an identity. */
export async function runExecPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  env: Environment,
): Promise<ExpiringIdentity> {
  const plugin = `the exec plugin ${exec.command}`;
  if (exec.interactiveMode === "Always") throw badCredentials(`${plugin} needs a terminal (interactiveMode: Always)`);
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined };
  const output = await run(plugin, exec, {
    ...env,
    ...Object.fromEntries(exec.env?.map(({ name, value }) => [name, value]) ?? []),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  });

  const { data } = execCredential.safeParse(parseJson(output));
  if (data?.apiVersion !== exec.apiVersion) {
    throw badCredentials(`${plugin} did not print an ExecCredential of ${exec.apiVersion}`);
  }
  const { token, clientCertificateData, clientKeyData, expirationTimestamp } = data.status;
  if (!token && !clientCertificateData) throw badCredentials(`${plugin} gave neither a token nor a certificate`);
  const identity = {
    authorization: token ? bearer(token, `the token from ${plugin}`) : undefined,
    cert: clientCertificateData || undefined,
    key: clientKeyData || undefined,
  };
  // Plugins cache until the expiry themselves, so asking earlier would only get the same answer.
  const expiresAtMs = expirationTimestamp ? Date.parse(expirationTimestamp) : Number.POSITIVE_INFINITY;
  return { identity, renewAtMs: expiresAtMs, expiresAtMs };
}

function clusterInfo(cluster: ClusterEntry, ca: string | undefined): object {
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === CONFIG_EXTENSION)?.extension,
  };
}

function run(plugin: string, exec: ExecEntry, env: Environment): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    try {
      execFile(exec.command, exec.args ?? [], options, (error, stdout, stderr) => {
        if (error) reject(badCredentials(`${plugin} ${failure(error, exec, stderr)}`));
        else resolve(stdout);
      }).stdin?.end();
    } catch (error) {
      reject(badCredentials(`${plugin} could not be started (${(error as NodeJS.ErrnoException).code})`));
    }
  });
}

/** Node's own message is not used, because it repeats the arguments. */
function failure({ code, killed, signal }: ExecFileException, exec: ExecEntry, stderr: string): string {
  if (code === "ENOENT") return `was not found${exec.installHint ? `: ${excerpt(exec.installHint)}` : ""}`;
  if (typeof code === "string") return `could not be run (${code})`;
  if (killed) return `gave no answer in ${TIMEOUT_MS / 1000} s`;
  const said = excerpt(redact(stderr, exec));
  return `${signal ? `was ended by ${signal}` : `exited with code ${code}`}${said && `: ${said}`}`;
}

/** A plugin's complaint names the cause, but may repeat what it was given, or a token. */
function redact(text: string, { args = [], env = [] }: ExecEntry): string {
  const values = args.map((arg) => arg.replace(/^--?[\w-]+=?/, ""));
  return [...values, ...env.map(({ value }) => value)]
    .filter((value) => value.length >= 6)
    .reduce((rest, value) => rest.replaceAll(value, "[hidden]"), text)
    .replace(/[\w+=-]{32,}[\w.+/=-]*/g, "[hidden]");
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
