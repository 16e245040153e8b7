import type { GroupSpec } from "../../executors/contract.ts";
import type { HeldLaunch } from "../../executors/pods.ts";
import { toAmounts } from "../../model/resources.ts";
import { inputVariable } from "../../model/schemas/party.ts";
import { volumeVariable } from "../../model/schemas/volume.ts";
import { decryptCaller } from "../../store/callers.ts";
import { KEEP_ROOM } from "../workloads/batch/interactive.ts";
import { swarmSpecOf } from "../workloads/swarm/launch.ts";
import type { World } from "../world.ts";
import { launcherVariables, type Variables } from "./launcher-variables.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";

export function groupSpecOf(job: LiveJob, at: number): GroupSpec {
  const { name, resources, nodeSelector, image, command, env = {}, workingDir, podTemplate } = job.group(at);
  const secrets = Object.entries(env).flatMap(([key, value]) => (typeof value === "string" ? [] : [[key, value]]));
  return {
    jobId: job.id,
    jobName: job.record.name,
    group: name,
    jobSize: job.spec.groups.reduce((sum, { replicas }) => sum + replicas, 0),
    resources: job.shapes[at]?.resources ?? toAmounts(resources),
    nodeSelector,
    image,
    command: job.spec.interactive ? KEEP_ROOM : command,
    workingDir,
    gracePeriodMs: job.gracePeriodMs,
    namespace: job.definition.namespace,
    secretEnv: secrets.length > 0 ? Object.fromEntries(secrets) : undefined,
    volumes: job.spec.volumes,
    volumesOf: job.record.volumesOf,
    podTemplate,
    mayGrow: job.mayGrow || undefined,
    swarm: swarmSpecOf(job, at),
  };
}

/** What an executor needs to run a task that has a node. */
export function launchOf(world: World, task: LiveTask): HeldLaunch {
  const { job, hold, record } = task;
  if (!hold) throw new Error(`task ${record.id} is ${record.state}, and has no node`);
  const { id, group, index, attempt } = record;
  const written = Object.entries(job.group(task.group).env ?? {});
  const plain = Object.fromEntries(
    written.flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : [])),
  );
  const volumes = job.spec.volumes?.flatMap(({ name, mountPath }) => (name ? [[volumeVariable(name), mountPath]] : []));
  return {
    ...groupSpecOf(job, task.group),
    id,
    index,
    attempt,
    node: hold.node,
    gpus: hold.gpus,
    held: hold.shape,
    rendezvous: job.record.rendezvous,
    caller: callerOf(world, task),
    env: {
      ...launcherVariables(task, plain),
      ...plain,
      ...Object.fromEntries(volumes ?? []),
      ...inputVariables(task),
      MUSTER_JOB_ID: job.id,
      MUSTER_JOB_NAME: job.record.name,
      MUSTER_GROUP: group,
      MUSTER_INDEX: `${index}`,
      MUSTER_ATTEMPT: `${job.record.part?.run ?? attempt}`,
    },
  };
}

function callerOf({ clusters, keyring }: World, { job, group, record }: LiveTask): HeldLaunch["caller"] {
  const { caller } = job.definition.swarm?.templates[group] ?? job.definition;
  const isUsed = caller && clusters.catalog.capabilities(record.cluster ?? "").includes("processes");
  return isUsed ? decryptCaller(keyring, caller) : undefined;
}

function inputVariables({ job, group }: LiveTask): Variables {
  const locations = job.record.part?.locations ?? job.definition.locations ?? {};
  return Object.fromEntries(
    (job.group(group).inputs ?? []).map((name) => [inputVariable(name), locations[name] ?? ""]),
  );
}
