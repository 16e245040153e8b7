// A server's settings: its configuration file, with the flags laid over it.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Located, refusal } from "../formats/source.ts";
import { findHome, type Home } from "../home/home.ts";
import { MusterError } from "../model/errors.ts";
import { isPostgresUrl, POSTGRES_URL_RULE } from "../model/postgres-url.ts";
import type { ServerConfig } from "../model/schemas/config.ts";
import type { Manifest } from "../model/schemas/manifest.ts";
import type { TopologyLevel } from "../model/topology.ts";
import { quote } from "../model/wording.ts";
import type { ListenAddress, ServerOptions } from "../server/context.ts";
import { checkUrl } from "./connection/remote.ts";
import { UsageError } from "./exit.ts";
import { readSource } from "./files.ts";
import { levelsOption, nonEmpty, repeated } from "./options.ts";

export interface ServerFlags {
  readonly config?: string;
  readonly listen?: ListenAddress;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly trustedProxy?: string[];
  readonly advertise?: string;
  readonly party?: string;
  readonly database?: string;
  readonly replicaHost?: string;
  readonly executorModule?: string[];
  readonly kubeconfig?: string;
  readonly schedulerName?: string[];
  readonly topology?: TopologyLevel[];
  readonly logLevel?: ServerConfig["logLevel"];
  readonly background?: boolean;
}

const FREE_LOOPBACK_PORT: ListenAddress = { host: "127.0.0.1", port: 0 };
const ADDRESS_RULE = "write HOST:PORT, such as 127.0.0.1:7420, 0.0.0.0:7420 or [::1]:7420";

/** The flags that say which database is meant. */
export function addDatabaseFlags(command: Command): Command {
  return command
    .option("--config <file>", "(default: config.yaml in MUSTER_HOME, if it is there)")
    .option("--database <url>", "postgres://… (default: SQLite, in MUSTER_HOME)", (url) => {
      if (!isPostgresUrl(url)) throw new UsageError(`--database: ${POSTGRES_URL_RULE}`);
      return url;
    });
}

export function addServerFlags(command: Command): Command {
  return addDatabaseFlags(command)
    .option("--listen <host:port>", "(default: a free port on 127.0.0.1)", (text) => {
      const address = readAddress(text);
      if (!address) throw new InvalidArgumentError(`Please ${ADDRESS_RULE}.`);
      return address;
    })
    .option("--tls-cert <file>", "serve TLS with this certificate, in PEM", nonEmpty)
    .option("--tls-key <file>", "and this key", nonEmpty)
    .option("--trusted-proxy <address>", "a proxy that provides TLS, by IP address or range (repeatable)", repeated)
    .option("--advertise <url>", "where others reach this server (default: the address it listens on)", checkUrl)
    .option("--party <name>", "this installation's name among others; it is kept", (name) => {
      if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return name;
      throw new InvalidArgumentError('Please use up to 63 lower-case letters, digits and "-".');
    })
    .option(
      "--replica-host <host>",
      "where other replicas reach this one (default: the address it listens on)",
      nonEmpty,
    )
    .option("--kubeconfig <file>", 'add that cluster as "kubernetes"', nonEmpty)
    .option("--scheduler-name <name>", "place pods that name this scheduler (repeatable; default: muster)", repeated)
    .addOption(levelsOption())
    .option("--executor-module <file>", "load a kind of executor from this module (repeatable)", repeated)
    .addOption(new Option("--log-level <level>", "(default: info)").choices(["debug", "info", "warn", "error"]))
    .addOption(new Option("--background").hideHelp());
}

export async function readServerOptions(
  flags: ServerFlags,
): Promise<Omit<ServerOptions, "manifests"> & { readonly manifests: Located<Manifest>[] }> {
  const home = findHome();
  const file = await readConfigFile(flags, home);
  const { value, locate } = file;
  const listen = value.listen === undefined ? FREE_LOOPBACK_PORT : addressAt(locate(["listen"]), value.listen);
  const { metricsListen } = value;
  if (value.database !== undefined && value.databaseFile !== undefined) {
    throw refusal(locate(["databaseFile"]), 'databaseFile cannot be given with "database"; keep one');
  }
  const declared = (list: "clusters" | "queues"): Located<Manifest>[] =>
    value[list].map((manifest, at) => ({ value: manifest, locate: (path) => locate([list, at, ...path]) }));
  const modules = [...value.executorModules, ...(flags.executorModule ?? []).map((path) => resolve(path))];
  return {
    home,
    config: {
      ...value,
      tls: tlsOf(flags, value.tls),
      trustedProxies: (await proxiesOf(flags)) ?? value.trustedProxies,
      advertise: flags.advertise ?? value.advertise,
      party: flags.party ?? value.party,
      database: flags.database ?? value.database,
      replicaHost: flags.replicaHost ?? value.replicaHost,
      logLevel: flags.logLevel ?? value.logLevel,
      executorModules: [...new Set(modules)],
    },
    listen: flags.listen ?? listen,
    metricsListen: metricsListen === undefined ? undefined : addressAt(locate(["metricsListen"]), metricsListen),
    manifests: [...kubernetesCluster(flags, file), ...declared("clusters"), ...declared("queues")],
    background: flags.background ?? false,
    webhook: webhookOf(flags, file),
  };
}

function tlsOf({ tlsCert, tlsKey }: ServerFlags, inFile: ServerConfig["tls"]): ServerConfig["tls"] {
  const [cert, key] = [tlsCert ? resolve(tlsCert) : inFile?.cert, tlsKey ? resolve(tlsKey) : inFile?.key];
  if (cert !== undefined && key !== undefined) return { cert, key };
  if (cert !== key) throw new UsageError("TLS needs both --tls-cert and --tls-key");
  return undefined;
}

async function proxiesOf({ trustedProxy: given }: ServerFlags): Promise<string[] | undefined> {
  const { trustedProxy } = await import("../model/schemas/access-config.ts");
  const wrong = given?.find((each) => !trustedProxy.safeParse(each).success);
  if (wrong === undefined) return given;
  throw new UsageError(`--trusted-proxy: ${quote(wrong)} is not an IP address, or a range such as 10.0.0.0/8`);
}

async function readConfigFile(flags: ServerFlags, home: Home): Promise<Located<ServerConfig>> {
  const file = flags.config ?? (existsSync(home.config) ? home.config : undefined);
  const [{ readConfig }, { serverConfig }] = await Promise.all([
    import("../formats/config.ts"),
    import("../model/schemas/config.ts"),
  ]);
  return file === undefined ? { value: serverConfig.parse({}), locate: () => "" } : readConfig(await readSource(file));
}

/** The cluster that `kubeconfig`, `schedulerNames` and `topology` declare, if any is given. A flag wins over the file. */
function kubernetesCluster(
  flags: ServerFlags,
  { value: file, locate: inFile }: Located<ServerConfig>,
): Located<Manifest>[] {
  const kubeconfig = flags.kubeconfig === undefined ? file.kubeconfig : resolve(flags.kubeconfig);
  const schedulerNames = flags.schedulerName ?? file.schedulerNames;
  const topology = flags.topology ?? file.topology;
  const locate: Located["locate"] = ([, field, option, ...path]) => {
    if (field === "topology") return (!flags.topology && inFile([field])) || "--topology";
    if (option === "schedulerNames") return (!flags.schedulerName && inFile([option, ...path])) || "--scheduler-name";
    return (!flags.kubeconfig && inFile(["kubeconfig"])) || "--kubeconfig";
  };
  if (kubeconfig === undefined && schedulerNames === undefined && topology === undefined) return [];
  if (kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
    const given = locate(schedulerNames ? ["spec", "options", "schedulerNames"] : ["spec", "topology"]);
    const message = `${given}: needs a kubeconfig, since this server is not in a pod`;
    throw given.startsWith("--") ? new UsageError(message) : new MusterError("Invalid", message);
  }
  const options = { ...(kubeconfig && { kubeconfig }), ...(schedulerNames && { schedulerNames }) };
  const spec = { executor: "kubernetes", ...(topology && { topology }), options };
  return [{ value: { kind: "Cluster", metadata: { name: "kubernetes" }, spec }, locate }];
}

function webhookOf(flags: ServerFlags, { value, locate }: Located<ServerConfig>): ServerOptions["webhook"] {
  const { webhook } = value;
  if (!webhook) return undefined;
  const listen = addressAt(locate(["webhook", "listen"]), webhook.listen);
  const schedulerNames = flags.schedulerName ?? value.schedulerNames ?? [];
  return { ...webhook, listen, schedulerNames, schedulerName: webhook.schedulerName ?? schedulerNames[0] ?? "muster" };
}

function addressAt(place: string, text: string): ListenAddress {
  const address = readAddress(text);
  if (!address) throw refusal(place, `cannot listen on ${quote(text)}; ${ADDRESS_RULE}`);
  return address;
}

function readAddress(text: string): ListenAddress | undefined {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host !== undefined && Number(port) <= 65_535 ? { host, port: Number(port) } : undefined;
}
