import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Located, refusal } from "../../formats/source.ts";
import { findHome } from "../../home/home.ts";
import { parseDuration } from "../../model/duration.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { Manifest } from "../../model/schemas/manifest.ts";
import { quote } from "../../model/wording.ts";
import type { StartReport } from "../connection/background.ts";
import { exitCodeFor, UsageError } from "../exit.ts";
import { pointIntoFiles, readSource } from "../files.ts";
import { examples, filled, repeated } from "../options.ts";

interface Address {
  readonly host: string;
  readonly port: number;
}

interface ServeOptions {
  readonly config?: string;
  readonly listen?: Address;
  readonly executorModule?: string[];
  readonly kubeconfig?: string;
  readonly schedulerName?: string[];
  readonly background?: boolean;
}

interface Configured {
  readonly listen?: Address;
  readonly halfLifeMs?: number;
  readonly modules: string[];
  readonly manifests: Located<Manifest>[];
  readonly kubeconfig?: string;
  readonly schedulerNames?: string[];
  readonly locate?: Located["locate"];
}

const FREE_LOOPBACK_PORT: Address = { host: "127.0.0.1", port: 0 };
const ADDRESS_RULE = "write HOST:PORT, such as 127.0.0.1:7420, 0.0.0.0:7420 or [::1]:7420";

export function addServe(program: Command): void {
  program
    .command("serve")
    .summary("Run the server in the foreground")
    .description("Run the server in the foreground, until SIGTERM or Ctrl-C. Tasks go on running after it.")
    .option("--config <file>", "(default: config.yaml in MUSTER_HOME, if it is there)")
    .option("--listen <host:port>", "(default: a free port on 127.0.0.1)", (text) => {
      const address = readAddress(text);
      if (!address) throw new InvalidArgumentError(`Please ${ADDRESS_RULE}.`);
      return address;
    })
    .option("--kubeconfig <file>", 'add that cluster as "kubernetes"', filled)
    .option("--scheduler-name <name>", "place pods that name this scheduler (repeatable; default: muster)", repeated)
    .option("--executor-module <file>", "load a kind of executor from this module (repeatable)", repeated)
    .addOption(new Option("--background").hideHelp())
    .addHelpText(
      "after",
      examples(
        "muster serve --listen 127.0.0.1:7420",
        "muster serve --kubeconfig ~/.kube/config",
        "muster serve --config /etc/muster.yaml",
      ),
    )
    .action(serve);
}

async function serve(options: ServeOptions): Promise<void> {
  const stopped = stopSignal();
  const server = await start(options).catch(async (error: unknown) => {
    const code = error instanceof MusterError ? error.code : "Internal";
    if (options.background) await report({ failure: { code, message: messageOf(error) } });
    throw error;
  });
  if (options.background) await report({});
  await stopped;
  await server.close();
}

async function start(options: ServeOptions): Promise<{ close(): Promise<void> }> {
  const home = findHome();
  const file = options.config ?? (existsSync(home.config) ? home.config : undefined);
  const configured: Configured = file === undefined ? { modules: [], manifests: [] } : await configure(file);
  const { listen, modules, halfLifeMs } = configured;
  const manifests = [...kubernetesCluster(options, configured), ...configured.manifests];
  const { startServer } = await import("../../server.ts");
  return startServer({
    home,
    listen: options.listen ?? listen ?? FREE_LOOPBACK_PORT,
    halfLifeMs,
    executorModules: [...new Set([...modules, ...(options.executorModule ?? []).map((path) => resolve(path))])],
    manifests: manifests.map(({ value }) => value),
    background: options.background ?? false,
  }).catch((error: unknown) => Promise.reject(pointIntoFiles(error, manifests)));
}

async function configure(file: string): Promise<Configured> {
  const { readConfig } = await import("../../formats/config.ts");
  const { value: config, locate } = readConfig(await readSource(file));
  const listen = config.listen === undefined ? undefined : readAddress(config.listen);
  if (config.listen !== undefined && !listen) {
    throw refusal(locate(["listen"]), `cannot listen on ${quote(config.listen)}; ${ADDRESS_RULE}`);
  }
  const declared = (list: "clusters" | "queues"): Located<Manifest>[] =>
    config[list].map((value, at) => ({ value, locate: (path) => locate([list, at, ...path]) }));
  return {
    listen,
    halfLifeMs: config.fairShareHalfLife === undefined ? undefined : parseDuration(config.fairShareHalfLife),
    modules: config.executorModules,
    kubeconfig: config.kubeconfig,
    schedulerNames: config.schedulerNames,
    locate,
    manifests: [...declared("clusters"), ...declared("queues")],
  };
}

/** The cluster that `kubeconfig` and `schedulerNames` declare, if either is given. A flag wins over the file. */
function kubernetesCluster(flags: ServeOptions, file: Configured): Located<Manifest>[] {
  const kubeconfig = flags.kubeconfig === undefined ? file.kubeconfig : resolve(flags.kubeconfig);
  const schedulerNames = flags.schedulerName ?? file.schedulerNames;
  const locate: Located["locate"] = ([, , option, ...path]) => {
    if (option === "schedulerNames")
      return (!flags.schedulerName && file.locate?.([option, ...path])) || "--scheduler-name";
    return (!flags.kubeconfig && file.locate?.(["kubeconfig"])) || "--kubeconfig";
  };
  if (kubeconfig === undefined && schedulerNames === undefined) return [];
  if (kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
    const message = `${locate(["spec", "options", "schedulerNames"])}: needs a kubeconfig, since this server is not in a pod`;
    throw flags.schedulerName ? new UsageError(message) : new MusterError("Invalid", message);
  }
  const options = { ...(kubeconfig && { kubeconfig }), ...(schedulerNames && { schedulerNames }) };
  const spec = { executor: "kubernetes", options };
  return [{ value: { kind: "Cluster", metadata: { name: "kubernetes" }, spec }, locate }];
}

function readAddress(text: string): Address | undefined {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host !== undefined && Number(port) <= 65_535 ? { host, port: Number(port) } : undefined;
}

/** Several commands may each send SIGTERM, so only a second Ctrl-C cuts the shutdown short. */
function stopSignal(): Promise<void> {
  return new Promise((stop) => {
    process.on("SIGTERM", () => stop());
    process.once("SIGINT", () => {
      process.once("SIGINT", () => process.exit(exitCodeFor("SIGINT")));
      stop();
    });
  });
}

/** The command that started this server may have gone already, which changes nothing. */
function report(message: StartReport): Promise<void> {
  return new Promise((sent) => (process.send ? process.send(message, undefined, {}, () => sent()) : sent()));
}
