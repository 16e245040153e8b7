// The variables by which training programs and their launchers find their place in a job.
//
//   plain PyTorch, Accelerate, DeepSpeed   RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR, MASTER_PORT
//   torchrun, `accelerate launch`          PET_NAME is the default of the flag --name
//   Lightning                              NODE_RANK, LOCAL_RANK, MASTER_*, and its default for num_nodes

import { LIMITS } from "./limits.ts";
import { UNIT } from "./quantity.ts";
import type { Amounts } from "./resources.ts";
import type { Group } from "./schemas/job.ts";

export type Variables = Record<string, string>;

/** Where a gang's tasks meet. In `host`, `{task}` stands for a task's name. */
type Rendezvous = { readonly host: string; readonly port: number };

/** One task's place in its gang. In a joint job, ranks count through every party's groups. */
export interface GangPlace {
  readonly gangId: string;
  readonly group: string;
  readonly index: number;
  readonly rank: number;
  /** How many tasks the gang has at its largest, and at its smallest. */
  readonly size: number;
  readonly least: number;
  /** The groups that run here. */
  readonly groups: readonly Group[];
  readonly mayGrow: boolean;
  readonly rendezvous?: Rendezvous;
  /** The port that a joint gang uses at every party. Any other gang has none. */
  readonly jointPort?: number;
}

/** When an elastic gang loses a task, the workers of the others fail, and torchrun must be allowed to restart them. */
const ELASTIC_RESTARTS = 10;
/**
 * torchrun's defaults are to wait 30 s for more nodes at each change of size, while every GPU is idle, and only 60 s
 * for rank 0, whose image may still be being pulled.
 */
const ELASTIC_TIMEOUTS = "last_call_timeout=5,read_timeout=300";

/** An array's task has no `place`. If the group's own `env` names another master, launchers are told of that one. */
export function launcherVariables(resources: Amounts, place: GangPlace | undefined, env: Variables): Variables {
  const gpus = Number((resources.get("gpu") ?? 0n) / UNIT);
  const perGpu: Variables = gpus > 0 ? { PET_NPROC_PER_NODE: `${gpus}` } : {};
  if (!place) return perGpu;

  const { rank, size, least } = place;
  const isJoint = place.jointPort !== undefined;
  const master = masterOf(place, env);
  // LOCAL_RANK tells Lightning that its processes have been started, so it would start none for further devices.
  // The one task of a job with no GPU may likewise start several for its CPUs.
  const isOneProcess = gpus <= 1 && (size > 1 || resources.has("gpu"));
  const isElastic = least < size || (place.mayGrow && !isJoint);
  return {
    RANK: `${rank}`,
    WORLD_SIZE: `${size}`,
    NODE_RANK: `${rank}`,
    PET_NODE_RANK: `${rank}`,
    ...perGpu,
    ...(isOneProcess && { LOCAL_RANK: "0", LOCAL_WORLD_SIZE: "1" }),
    ...(size > 1 && hasNoDevice(resources) && { ACCELERATE_USE_CPU: "true" }),
    ...(master && addressVariables(place, master)),
    // For several GPUs `accelerate launch` gives torchrun port 29500, whatever it is told, and only this outranks that.
    // A joint gang is left out, since its master may be named in a flag.
    ...(master && size > 1 && gpus > 1 && !isJoint && { PET_RDZV_ENDPOINT: `${master.host}:${master.port}` }),
    ...(isElastic ? elasticVariables(place, master) : fixedVariables(size)),
  };
}

/** Accelerate joins processes that have no device only if it is told that they use the CPU. */
function hasNoDevice(resources: Amounts): boolean {
  return [...resources.keys()].every((name) => /^(cpu|memory|pods|ephemeral-storage)$/.test(name));
}

interface Master {
  readonly rendezvous: Rendezvous;
  readonly host: string;
  readonly port: string;
}

function masterOf({ rendezvous, groups, jointPort }: GangPlace, env: Variables): Master | undefined {
  return (
    rendezvous && {
      rendezvous,
      host: env.MASTER_ADDR ?? hostOf(rendezvous, groups[0]?.name ?? "", 0),
      port: env.MASTER_PORT ?? `${jointPort ?? rendezvous.port}`,
    }
  );
}

function hostOf({ host }: Rendezvous, group: string, index: number): string {
  return host.replaceAll("{task}", `${group}-${index}`);
}

function addressVariables({ groups }: GangPlace, { rendezvous, host, port }: Master): Variables {
  const peers = peersOf(groups, rendezvous);
  return {
    MASTER_ADDR: host,
    MASTER_PORT: port,
    PET_MASTER_ADDR: host,
    PET_MASTER_PORT: port,
    ...(`MUSTER_PEERS=${peers}`.length <= LIMITS.argumentLength && { MUSTER_PEERS: peers }),
  };
}

/** The list of peers grows with the gang, so it is made once for all of its tasks. */
const peerLists = new WeakMap<Rendezvous, string>();

function peersOf(groups: readonly Group[], rendezvous: Rendezvous): string {
  const peers =
    peerLists.get(rendezvous) ??
    groups
      .flatMap(({ name, replicas }) => Array.from({ length: replicas }, (_, index) => hostOf(rendezvous, name, index)))
      .join();
  peerLists.set(rendezvous, peers);
  return peers;
}

/** Lightning's Trainer and Fabric take a gang for one node unless they are told otherwise. */
function fixedVariables(size: number): Variables {
  const nodes = `${size}`;
  return { PET_NNODES: nodes, ...(size > 1 && { PL_TRAINER_NUM_NODES: nodes, LT_NUM_NODES: nodes }) };
}

/** torchrun's default rendezvous is static, and waits for the largest size. Its c10d one admits nodes as they come. */
function elasticVariables(place: GangPlace, master: Master | undefined): Variables {
  const { gangId, group, index, rank, size, least, jointPort } = place;
  // With no range, torchrun would close each round before a task that `scale` has added could join it.
  const range = { PET_NNODES: `${least}:${Math.max(size, least + 1)}` };
  if (!master) return range;
  return {
    ...range,
    PET_RDZV_BACKEND: "c10d",
    PET_RDZV_ENDPOINT: `${master.host}:${master.port}`,
    PET_RDZV_ID: gangId,
    // Otherwise the first task to come up on rank 0's machine would keep the store, and might be the first to leave.
    PET_RDZV_CONF: `is_host=${Number(rank === 0)},${ELASTIC_TIMEOUTS}`,
    PET_MAX_RESTARTS: `${ELASTIC_RESTARTS}`,
    // With a shared store, a node that joins a later round waits for an address that only the first round publishes.
    TORCH_DISABLE_SHARE_RDZV_TCP_STORE: "1",
    // A party's own names for its tasks mean nothing at another.
    ...(jointPort === undefined && { PET_LOCAL_ADDR: hostOf(master.rendezvous, group, index) }),
  };
}
