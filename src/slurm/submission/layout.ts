// Lays a job's tasks, cpus, GPUs and memory out on nodes. Muster gives each node of a job the same resources.

import { LIMITS } from "../../model/limits.ts";
import { parseQuantity, toNumber } from "../../model/quantity.ts";
import type { Node } from "../../model/schemas/node.ts";
import { plural } from "../../model/wording.ts";
import type { Demand } from "./demand.ts";
import type { Options } from "./options.ts";

export interface Layout {
  readonly nodes: number;
  readonly tasks: number;
  /** Whether the options settle the number of tasks. Slurm sets SLURM_NTASKS only then. */
  readonly hasTaskCount: boolean;
  readonly cpusPerTask: number;
  /** These are for each node. */
  readonly cpus: number;
  readonly gpus: number;
  readonly mebibytes?: number;
}

interface NodeRange {
  readonly least: number;
  readonly most: number;
}

/** Takes the fewest nodes that are allowed and on which the job fits. It asks for the site's only if there is a choice. */
export async function layOut(options: Options, demand: Demand, siteNodes: () => Promise<Node[]>): Promise<Layout> {
  const { least, most } = nodeRange(options, demand);
  const sizes = least < most ? (await siteNodes()).map(sizeOf) : [];
  const kinds = [...new Map(sizes.map((size) => [JSON.stringify(size), size])).values()];
  let layout = onNodes(demand, least);
  for (let nodes = least; nodes <= Math.min(most, sizes.length); nodes++) {
    const tried = onNodes(demand, nodes);
    if (!kinds.some((size) => fitsOn(size, tried))) continue;
    layout = tried;
    break;
  }
  const { total } = demand.gpus;
  if (total && total < layout.gpus * layout.nodes && layout.gpus === Math.ceil(total / layout.nodes)) {
    options.warn("gpus", `each node gets the same, so the job has ${plural(layout.gpus * layout.nodes, "GPU")}`);
  }
  return layout;
}

/** The first nodes get what is left over, as in Slurm's block distribution. */
export function tasksPerNode({ nodes, tasks }: Layout): number[] {
  return Array.from({ length: nodes }, (_, at) => Math.floor(tasks / nodes) + (at < tasks % nodes ? 1 : 0));
}

interface Size {
  readonly cpus: number;
  readonly gpus: number;
  readonly mebibytes: number;
}

export function sizeOf({ status: { capacity } }: Node): Size {
  const amount = (name: string): number => toNumber(parseQuantity(name, capacity[name] ?? 0));
  return { cpus: amount("cpu"), gpus: amount("gpu"), mebibytes: amount("memory") / 2 ** 20 };
}

export function fitsOn(size: Size, { cpus, gpus, mebibytes = 0 }: Layout): boolean {
  return cpus <= size.cpus && gpus <= size.gpus && mebibytes <= size.mebibytes;
}

/** The number of tasks, if it does not depend on that of nodes. */
function fixedTasks(demand: Demand): number | undefined {
  return demand.tasks ?? tasksOfGpus(demand);
}

function tasksOfGpus({ tasksPerGpu, gpus: { total, perTask } }: Demand): number | undefined {
  return total && (perTask ? Math.ceil(total / perTask) : tasksPerGpu && total * tasksPerGpu);
}

function nodeRange(options: Options, demand: Demand): NodeRange {
  const { total, perNode, perTask } = demand.gpus;
  const tasks = fixedTasks(demand);
  let { least, most } = demand.nodes ?? { least: 1, most: LIMITS.gangTasks };
  const implied = tasksOfGpus(demand) ?? tasks;
  if (implied !== tasks)
    options.refuse("ntasks", `the job's ${plural(total ?? 0, "GPU")} are for ${plural(implied ?? 0, "task")}`);
  if (tasks && tasks < least) {
    options.warn("nodes", `can't run ${tasks} processes on ${least} nodes, setting nnodes to ${tasks}`);
    least = tasks;
  }
  const need = (nodes: number, option: string, what: string): void => {
    if (nodes <= most) least = Math.max(least, nodes);
    else options.refuse(option, `${what} need ${nodes} nodes, and the job may have ${most}`);
  };
  if (tasks && demand.tasksPerNode) {
    const what = `${tasks} tasks with at most ${demand.tasksPerNode} on each node`;
    need(Math.ceil(tasks / demand.tasksPerNode), "ntasks-per-node", what);
  }
  if (total && perNode) need(Math.ceil(total / perNode), "gpus", `${total} GPUs with ${perNode} on each node`);
  if (perNode && perTask) {
    const option = options.has("gpus-per-task") ? "gpus-per-task" : "tres-per-task";
    const fitting = Math.floor(perNode / perTask);
    if (fitting < (tasks ? 1 : (demand.tasksPerNode ?? 1))) {
      options.refuse(option, `a node's tasks would need more than the ${plural(perNode, "GPU")} asked for it`);
    } else if (tasks) need(Math.ceil(tasks / fitting), option, `${tasks} tasks with GPUs for ${fitting} on each node`);
  }
  if (total && total < least) options.refuse("gpus", `is fewer than the job's ${least} nodes, and each needs one`);
  // Each node needs a task and a share of the GPUs. With no total of either, more nodes would not make each smaller.
  most = total && perNode ? least : Math.min(most, tasks ?? total ?? least, total ?? most);
  return { least, most };
}

function onNodes(demand: Demand, nodes: number): Layout {
  const { tasksPerGpu, cpusPerGpu = 0, leastCpus = 1, memory } = demand;
  const { total, perNode, perTask } = demand.gpus;
  const cpusPerTask = demand.cpusPerTask ?? (cpusPerGpu * (perTask ?? 0) || 1);
  const onEach =
    demand.tasksPerNode ??
    (tasksPerGpu && perNode && tasksPerGpu * perNode) ??
    (demand.nodes && demand.nodes.least === demand.nodes.most ? demand.threadsPerNode : undefined) ??
    (perTask && 1);
  const counted = fixedTasks(demand) ?? (onEach && onEach * nodes);
  const tasks = counted ?? nodes;
  const mostTasks = Math.ceil(tasks / nodes);
  const gpus =
    perNode ??
    Math.max(
      Math.ceil((total ?? 0) / nodes),
      mostTasks * (perTask ?? 0),
      tasksPerGpu && !total ? Math.ceil(mostTasks / tasksPerGpu) : 0,
    );
  const places = demand.overcommits ? 1 : Math.min(demand.tasksPerNode ?? mostTasks, tasks);
  const cpus = Math.max(places * cpusPerTask, gpus * cpusPerGpu, leastCpus);
  const mebibytes = memory && memory.mebibytes * { node: 1, cpu: cpus, gpu: gpus }[memory.per];
  return { nodes, tasks, hasTaskCount: counted !== undefined, cpusPerTask, cpus, gpus, mebibytes };
}
