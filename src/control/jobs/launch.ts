import type { GroupSpec } from "../../executors/contract.ts";
import type { AllocatedLaunch } from "../../executors/pods.ts";
import { type GangPlace, launcherVariables, type Variables } from "../../model/launcher-variables.ts";
import { toAmounts } from "../../model/resources.ts";
import type { Group } from "../../model/schemas/job.ts";
import { inputVariable } from "../../model/schemas/party.ts";
import { MAIN_CONTAINER } from "../../model/schemas/pod-template.ts";
import { SHARED_PATH_VARIABLE, sharedVolume, volumeVariable } from "../../model/schemas/volume.ts";
import { variableOf } from "../../model/sweep/names.ts";
import type { Parameters } from "../../model/sweep/placeholders.ts";
import { withParameters } from "../../model/sweep/program.ts";
import type { Allocation } from "../../scheduler/types.ts";
import type { JobDefinition } from "../../store/records.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";
import { addedTolerations } from "./shapes.ts";
import { earliestDeadlineMs } from "./time-limit.ts";
import { workspaceOf } from "./workspace.ts";

type Place = Pick<Allocation, "node" | "shape" | "devices" | "volumes">;

/** An interactive task only keeps its allocation. A container's first process ignores a signal that it has no trap for. */
const IDLE = ["/bin/sh", "-c", "trap 'exit 0' TERM; while sleep 86400 & wait $!; do :; done; exit 1"];

export function groupSpecOf(job: LiveJob, at: number, parameters?: Parameters): GroupSpec {
  const program = programOf(job, at, parameters);
  const { name, resources, nodeSelector, image, command, env = {}, workingDir, podTemplate } = program;
  const { groups, ssh } = job.spec;
  const secrets = Object.entries(env).flatMap(([key, value]) => (typeof value === "string" ? [] : [[key, value]]));
  return {
    jobId: job.id,
    jobName: job.record.name,
    group: name,
    jobSize: groups.reduce((sum, { replicas }) => sum + replicas, 0),
    resources: job.shapes[at]?.resources ?? toAmounts(resources),
    nodeSelector,
    image,
    command: job.spec.interactive ? IDLE : command,
    workingDir,
    gracePeriodMs: job.gracePeriodMs,
    namespace: job.definition.namespace,
    secretEnv: secrets.length > 0 ? Object.fromEntries(secrets) : undefined,
    volumes: job.spec.volumes,
    volumesOf: job.record.volumesOf,
    workspace: workspaceOf(job.spec, parameters),
    podTemplate,
    mayGrow: job.mayGrow || undefined,
    isAwaited: groups.some(({ dependsOn }) => dependsOn?.groups.includes(name)) || undefined,
    ssh: ssh && { ...ssh, groups: groups.map((group) => group.name) },
    ...job.workload.groupSpec?.(job, at),
  };
}

export function launchOf(task: LiveTask, caller: AllocatedLaunch["caller"]): AllocatedLaunch {
  const { job, record } = task;
  const allocation = task.allocation ?? standbyPlace(task);
  const wider = job.workload.widerGang?.(job);
  if (!allocation) throw new Error(`task ${record.id} is ${record.state}, and has no node`);
  const { id, group, index, attempt } = record;
  const { parameters, requested } = record;
  const program = programOf(job, task.group, parameters);
  const written = Object.entries(program.env ?? {});
  const plain = Object.fromEntries([
    ...parameterVariables(program, parameters),
    ...written.flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : [])),
  ]);
  const forLaunchers = launcherVariables(allocation.shape.resources, job.isArray ? undefined : placeOf(task), plain);
  for (const name of templateVariables(job.group(task.group))) delete forLaunchers[name];
  // A task that shares another's resource claim has a device, though it is charged for none.
  if (job.group(task.group).podTemplate?.spec?.resourceClaims) delete forLaunchers.ACCELERATE_USE_CPU;
  const volumes = job.spec.volumes?.flatMap(({ name, mountPath }) => (name ? [[volumeVariable(name), mountPath]] : []));
  const shared = sharedVolume(job.spec.volumes);
  const deadlineMs = earliestDeadlineMs(task);
  // This avoids a spread, which is several times slower for an object that then gains fields.
  return Object.assign(groupSpecOf(job, task.group, parameters), requested && { resources: toAmounts(requested) }, {
    id,
    index,
    attempt,
    node: allocation.node,
    gpus: record.gpus ?? [],
    devices: allocation.devices,
    storage: allocation.volumes,
    allocation: allocation.shape,
    tolerations: addedTolerations(task),
    rendezvous: job.record.rendezvous,
    caller,
    env: {
      ...forLaunchers,
      // Python holds back what it prints to a pipe, which would pass for silence.
      ...(job.spec.hangTimeout && { PYTHONUNBUFFERED: "1" }),
      ...plain,
      ...Object.fromEntries(volumes ?? []),
      ...(shared && { [SHARED_PATH_VARIABLE]: shared.mountPath }),
      ...inputVariables(task, wider?.locations ?? job.definition.locations),
      MUSTER_JOB_ID: job.id,
      MUSTER_JOB_NAME: job.record.name,
      MUSTER_JOB_NUMBER: `${job.record.number}`,
      ...(record.number !== undefined && { MUSTER_TASK_NUMBER: `${record.number}` }),
      MUSTER_GROUP: group,
      ...(deadlineMs !== undefined && { MUSTER_DEADLINE: `${Math.floor(deadlineMs / 1000)}` }),
      MUSTER_INDEX: `${index}`,
      MUSTER_ATTEMPT: `${wider?.attempt ?? attempt}`,
    },
  });
}

/** What a standby will have once it takes over from another task of its group. */
function standbyPlace({ job, group, record: { standbyOn: node } }: LiveTask): Place | undefined {
  const shape = job.shapes[group];
  return node === undefined || !shape ? undefined : { node, shape, devices: [] };
}

function programOf(job: LiveJob, at: number, parameters: Parameters | undefined): Group {
  return parameters ? withParameters(job.group(at), parameters) : job.group(at);
}

/** The variables that a template gives the main container. Like the group's own, they win over those for launchers. */
function templateVariables({ podTemplate }: Group): string[] {
  const env = podTemplate?.spec?.containers?.find(({ name }) => name === MAIN_CONTAINER)?.env;
  return Array.isArray(env) ? env.map((variable) => String(variable?.name)) : [];
}

/** A variable that the group sets itself, in any way, wins over a parameter of that name. */
function parameterVariables(group: Group, parameters: Parameters | undefined): [string, string][] {
  if (!parameters) return [];
  const own = new Set([...Object.keys(group.env ?? {}), ...templateVariables(group)]);
  return Object.entries(parameters)
    .map(([name, value], at): [string, string] => [variableOf(name, at), value])
    .filter(([variable]) => !own.has(variable));
}

function inputVariables({ job, group }: LiveTask, locations: JobDefinition["locations"] = {}): Variables {
  return Object.fromEntries(
    (job.group(group).inputs ?? []).map((name) => [inputVariable(name), locations[name] ?? ""]),
  );
}

export function placeOf({ job, group: at, record: { group, index } }: LiveTask): GangPlace {
  const { groups } = job.spec;
  const { id: gangId = job.id, port: jointPort, ranks } = job.workload.widerGang?.(job) ?? {};
  const count = (some: readonly Group[]): number => some.reduce((sum, { replicas }) => sum + replicas, 0);
  const rank = (ranks?.first[at] ?? count(groups.slice(0, at))) + index;
  const least = ranks?.least ?? groups.reduce((sum, _, each) => sum + job.minimum(each), 0);
  const [size, { rendezvous }] = [ranks?.size ?? count(groups), job.record];
  // A gang that runs all of its tasks has a fixed size for its launchers, however few it starts with.
  const range = job.spec.runAll ? { least: size, mayGrow: false } : { least, mayGrow: job.mayGrow };
  return { gangId, group, index, rank, size, ...range, groups, rendezvous, jointPort };
}
