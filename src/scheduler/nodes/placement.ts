import { covers } from "../../model/resources.ts";
import type { Ask, Part } from "../ask.ts";
import type { Hold } from "../types.ts";
import { hasRules, ruleOut } from "./filters.ts";
import type { Node } from "./node.ts";
import type { Pool } from "./pool.ts";
import { compareSize } from "./room-index.ts";

/** Packing tasks of several shapes is bin packing, so the search for a way is cut off. */
const MOST_BACKTRACKS = 500;

/** Whose the holds will be. `groups` gives the job's group for each part of the ask. */
export interface Claimant {
  readonly job: string;
  readonly queue: string;
  readonly groups: readonly number[];
}

const NOBODY: Claimant = { job: "", queue: "", groups: [] };

/** Takes room in the pool for every task of the ask, or for none. */
export function place(pool: Pool, ask: Ask, claimant: Claimant): Hold[] | undefined {
  if (!covers(pool.free, ask.total)) return undefined;
  const tasks = ask.parts
    .map((part, at) => ({ part, group: claimant.groups[at] ?? at }))
    .sort((a, b) => hardestFirst(a.part, b.part))
    .flatMap((task) => Array<typeof task>(task.part.count).fill(task));
  // With one shape, no choice of node can be wrong.
  let backtracksLeft = ask.parts.length > 1 ? MOST_BACKTRACKS : 0;
  const holds: Hold[] = [];
  const tried: Set<string>[] = [];

  for (let task = tasks[0]; task; task = tasks[holds.length]) {
    const { shape } = task.part;
    const kinds = tried[holds.length] ?? new Set<string>();
    tried[holds.length] = kinds;
    const node = pool.index.tightest(shape.resources, (candidate, roomKey) => {
      if (ruleOut(candidate, shape) !== undefined) return false;
      const kind = kindOf(candidate, roomKey, ask);
      return !kinds.has(kind) && Boolean(kinds.add(kind));
    });
    if (node) {
      const { job, queue } = claimant;
      const gpus = node.chooseGpus(shape.resources);
      const hold = { job, queue, group: task.group, cluster: pool.cluster, node: node.name, shape, gpus };
      pool.add(hold);
      holds.push(hold);
      continue;
    }
    const giveUp = backtracksLeft-- <= 0 || holds.length === 0;
    tried.length = holds.length;
    for (const hold of holds.splice(giveUp ? 0 : -1)) pool.remove(hold);
    if (giveUp) return undefined;
  }
  return holds;
}

/** Whether `place` would succeed. */
export function fits(pool: Pool, ask: Ask): boolean {
  const holds = place(pool, ask, NOBODY);
  for (const hold of holds ?? []) pool.remove(hold);
  return holds !== undefined;
}

function hardestFirst(a: Part, b: Part): number {
  return Number(hasRules(b.shape)) - Number(hasRules(a.shape)) || compareSize(b.shape.resources, a.shape.resources);
}

/** Nodes of one kind are the same to this ask, so a task that failed on one need not try the others. */
function kindOf(node: Node, roomKey: string, ask: Ask): string {
  if (ask.parts.length === 1) return roomKey;
  return roomKey + ask.parts.map(({ shape }) => (ruleOut(node, shape) === undefined ? "+" : "-")).join("");
}
