import type { GroupSpec, Rendezvous } from "../../executors/contract.ts";
import type { HeldLaunch } from "../../executors/pods.ts";
import { LIMITS } from "../../model/limits.ts";
import { toAmounts } from "../../model/resources.ts";
import { inputVariable } from "../../model/schemas/party.ts";
import { volumeVariable } from "../../model/schemas/volume.ts";
import { KEEP_ROOM } from "../exec/interactive.ts";
import { swarmSpecOf } from "../swarms/launch.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";

type Variables = Record<string, string>;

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
    podTemplate,
    mayGrow: job.spec.groups.some(({ minReplicas }) => minReplicas !== undefined) || undefined,
    swarm: swarmSpecOf(job, at),
  };
}

/** What an executor needs to run a task that has a node. */
export function launchOf(task: LiveTask): HeldLaunch {
  const { job, hold, record } = task;
  if (!hold) throw new Error(`task ${record.id} is ${record.state}, and has no node`);
  const { id, group, index, attempt } = record;
  const plain = Object.entries(job.group(task.group).env ?? {}).filter(([, value]) => typeof value === "string");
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
    caller: job.definition.caller,
    env: {
      ...(job.isArray ? {} : gangVariables(task)),
      ...Object.fromEntries([...plain, ...(volumes ?? [])]),
      ...inputVariables(task),
      MUSTER_JOB_ID: job.id,
      MUSTER_JOB_NAME: job.record.name,
      MUSTER_GROUP: group,
      MUSTER_INDEX: `${index}`,
      MUSTER_ATTEMPT: `${job.record.part?.run ?? attempt}`,
    },
  };
}

function inputVariables({ job, group }: LiveTask): Variables {
  const locations = job.record.part?.locations ?? job.definition.locations ?? {};
  return Object.fromEntries(
    (job.group(group).inputs ?? []).map((name) => [inputVariable(name), locations[name] ?? ""]),
  );
}

function gangVariables({ job, group, record }: LiveTask): Variables {
  const { groups } = job.spec;
  const count = (some: typeof groups): number => some.reduce((sum, { replicas }) => sum + replicas, 0);
  // In a joint job they count through every party's groups.
  const { ranks } = job.definition;
  const rank = `${(ranks?.first[group] ?? count(groups.slice(0, group))) + record.index}`;
  const size = ranks?.size ?? count(groups);
  const least = ranks?.least ?? groups.reduce((sum, _, at) => sum + job.minimum(at), 0);
  const { rendezvous } = job.record;
  return {
    RANK: rank,
    WORLD_SIZE: `${size}`,
    PET_NODE_RANK: rank,
    PET_NNODES: least < size ? `${least}:${size}` : `${size}`,
    ...(rendezvous && addressVariables(job, rendezvous)),
  };
}

/** The list of peers grows with the gang, so it is made once for all of its tasks. */
const addresses = new WeakMap<Rendezvous, Variables>();

function addressVariables(job: LiveJob, rendezvous: Rendezvous): Variables {
  const known = addresses.get(rendezvous);
  if (known) return known;
  const hosts = job.spec.groups.flatMap(({ name, replicas }) =>
    Array.from({ length: replicas }, (_, index) => rendezvous.host.replaceAll("{task}", `${name}-${index}`)),
  );
  const [master = "", port, peers] = [hosts[0], `${rendezvous.port}`, hosts.join()];
  const variables: Variables = {
    MASTER_ADDR: master,
    MASTER_PORT: port,
    PET_MASTER_ADDR: master,
    PET_MASTER_PORT: port,
  };
  if (`MUSTER_PEERS=${peers}`.length <= LIMITS.argumentLength) variables.MUSTER_PEERS = peers;
  addresses.set(rendezvous, variables);
  return variables;
}
