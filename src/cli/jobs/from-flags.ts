import { basename } from "node:path";
import type { ErrorCode } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Dependency, JobManifest, JobSpec } from "../../model/schemas/job.ts";
import type { TopologyRule } from "../../model/topology.ts";
import { quote } from "../../model/wording.ts";
import { UsageError } from "../exit.ts";

export interface JobFlags {
  readonly replicas?: number;
  readonly array?: number;
  readonly parallelism?: number;
  readonly cpu?: string;
  readonly memory?: string;
  readonly gpu?: string;
  readonly topology?: string;
  readonly subGroups?: string;
  readonly queue?: string;
  readonly priority?: number;
  readonly preemptOwn?: boolean;
  readonly ttl?: string;
  readonly timeLimit?: string;
  readonly gracePeriod?: string;
  readonly retries?: number;
  readonly image?: string;
  readonly name?: string;
  readonly cluster?: string[];
  readonly label?: string[];
  readonly after?: string[];
  readonly env?: string[];
  readonly volume?: string[];
  readonly interactive?: boolean;
}

/** Builds the job that `run` submits. The server checks the values, as it does a file's. */
export function jobFromFlags(command: string[], flags: JobFlags): JobManifest {
  const { array, parallelism, cpu, memory, queue, priority, timeLimit, gracePeriod, retries, image } = flags;
  if (parallelism !== undefined && array === undefined) {
    throw new UsageError("--parallelism is for --array; the tasks of a gang (-n) all run at once");
  }
  const { gpu, gpuModels } = gpus(flags.gpu);
  const group = {
    gpuModels,
    replicas: array ?? flags.replicas,
    topology: flags.subGroups === undefined ? undefined : { subGroups: subGroups(flags.subGroups) },
    image,
    command: command.length > 0 ? command : undefined,
    env: flags.env && Object.fromEntries(flags.env.map(variable)),
    resources: Object.fromEntries(
      Object.entries({ cpu, memory, gpu }).flatMap(([name, amount]) => (amount === undefined ? [] : [[name, amount]])),
    ),
  };
  return {
    kind: "Job",
    metadata: {
      name: flags.name ?? nameAfter(command[0] ?? "shell"),
      labels: flags.label && Object.fromEntries(flags.label.map(label)),
    },
    spec: {
      queue,
      priority,
      preemptOwn: flags.preemptOwn,
      gang: array === undefined ? "hard" : "none",
      topology: flags.topology === undefined ? undefined : topology(flags.topology),
      parallelism,
      timeLimit,
      gracePeriod,
      retries,
      ttl: flags.ttl,
      interactive: flags.interactive,
      after: flags.after?.flatMap((jobs) => jobs.split(",")).map(dependency),
      clusters: flags.cluster?.flatMap((names) => names.split(",")),
      volumes: flags.volume?.map(volume),
      groups: [group],
    },
  };
}

function nameAfter(program: string): string {
  const name = basename(program).replace(/[^\w.-]+/g, "-");
  return name.replace(/^[_.-]+/, "").slice(0, LIMITS.nameLength) || "run";
}

function split(text: string, separator: string): [string, string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

function gpus(text: string | undefined): { gpu?: string; gpuModels?: string[] } {
  if (text === undefined) return {};
  const [models, gpu] = split(text, ":");
  if (gpu !== undefined) return { gpu, gpuModels: models.split(",") };
  if (/^[a-z]/i.test(text))
    throw new UsageError(`--gpu: ${quote(text)} has no count; write COUNT, or MODEL:COUNT as in h100:8`);
  return { gpu: text };
}

function topology(text: string, flag = "--topology"): TopologyRule {
  const [key, mode = "required"] = split(text, ":");
  if (mode === "required" || mode === "preferred") return { key, required: mode === "required" };
  throw new UsageError(`${flag}: after the level write "required" or "preferred", and not ${quote(mode)}`);
}

function subGroups(text: string): TopologyRule & { size: number } {
  const [size, level] = split(text, ":");
  if (/^\d+$/.test(size) && level) return { size: Number(size), ...topology(level, "--sub-groups") };
  throw new UsageError(`--sub-groups: write ${quote(text)} as SIZE:LEVEL, such as 4:rack`);
}

function label(text: string): [string, string] {
  const [key, value] = split(text, "=");
  if (value === undefined) throw new UsageError(`--label: write ${quote(text)} as KEY=VALUE`);
  return [key, value];
}

function variable(text: string): [string, string] {
  const [name, value = process.env[name]] = split(text, "=");
  if (value === undefined) throw new UsageError(`--env: ${quote(name)} is not set here; write NAME=VALUE`);
  return [name, value];
}

function dependency(text: string): Dependency {
  const [job, condition = "succeeded"] = split(text, ":");
  return { job, condition: condition as Dependency["condition"] };
}

function volume(text: string): NonNullable<JobSpec["volumes"]>[number] {
  const [, name, size, mountPath, mode] = /^([^:/.~][^:/]*):(?:([^:/]+):)?(\/[^:]*)(?::(ro|rw))?$/.exec(text) ?? [];
  if (mountPath === undefined) {
    const fault = /^[/.~]/.test(text) ? "is a folder of this machine, which cannot be mounted" : "is not a volume";
    throw new UsageError(`--volume: ${quote(text)} ${fault}; write NAME:SIZE:/PATH, or CLAIM:/PATH[:ro]`);
  }
  return {
    ...(size === undefined ? { claim: name } : { name, size }),
    mountPath,
    readOnly: mode === "ro" || undefined,
  };
}

/** Says which flag fills which field of the manifest, for an error with this code. */
export function flagsByField({ array, image, volume }: JobFlags, code: ErrorCode): Record<string, string> {
  const size = array === undefined ? "-n" : "--array";
  const destination = image !== undefined ? "--image" : volume ? "--volume" : "--cluster";
  return {
    "metadata.name": "--name",
    "metadata.labels": "--label",
    "spec.queue": "--queue",
    "spec.priority": "--priority",
    "spec.topology": "--topology",
    "spec.parallelism": "--parallelism",
    "spec.timeLimit": "--time-limit",
    "spec.gracePeriod": "--grace-period",
    "spec.retries": "--retries",
    "spec.ttl": "--ttl",
    "spec.interactive": "--interactive",
    "spec.after": "--after",
    "spec.clusters": "--cluster",
    "spec.volumes": "--volume",
    "spec.groups[0].image": "--image",
    "spec.groups[0].command": "the command",
    "spec.groups[0].env": "--env",
    "spec.groups[0].resources.cpu": "--cpu",
    "spec.groups[0].resources.memory": "--memory",
    "spec.groups[0].resources.gpu": "--gpu",
    "spec.groups[0].gpuModels": "--gpu",
    "spec.groups[0].topology": "--sub-groups",
    "spec.groups[0].replicas": size,
    "spec.groups[0]": "the command",
    // There are too many tasks, or no cluster can run them.
    "spec.groups": code === "Invalid" ? size : destination,
  };
}
