import { type Ask, taskCount } from "../ask.ts";
import type { Node } from "../nodes/node.ts";
import type { Pool } from "../nodes/pool.ts";
import { compareEnds, type Run, runsEndingOn } from "../running.ts";
import type { State } from "../state.ts";
import type { Hold } from "../types.ts";
import { type Allowance, placeWithout, Tally } from "./trial.ts";

/** Up to this many tasks, every node is looked at. Beyond it, only those that free room soonest, if they are enough. */
const FEW_RUNS = 1000;

/** Room that will come free. */
export interface Plan {
  readonly pool: Pool;
  readonly ask: Ask;
  readonly holds: readonly Hold[];
  /** The end of the last run that it waits for. */
  readonly startMs: number;
  /** How many runs were looked at. */
  readonly cost: number;
}

/** The earliest room for an ask, if tasks run to their time limits. It never counts on endless or foreign work. */
export function earliestRoom(state: State, pool: Pool, ask: Ask, allowance: Allowance): Plan | undefined {
  for (const count of isLarge(state) ? [fewNodesFor(ask), 64 + 8 * taskCount(ask), Infinity] : [Infinity]) {
    const tally = new Tally(pool, ask, allowance);
    // A task's rules may be about its neighbours on other nodes.
    const isUsable = (node: Node): boolean => (ask.social && count === Infinity) || tally.isUsable(node);
    const nodes = pool.drains.soonest(count, isUsable);
    const runs: Run[] = [];
    for (const node of nodes) for (const run of runsEndingOn(node)) runs.push(run);
    runs.sort(compareEnds);
    const plan = firstFit(state, pool, ask, runs, tally, allowance);
    if (plan || nodes.size < count) return plan;
  }
  return undefined;
}

/** A quick no, in a large cluster: whether the nodes that `earliestRoom` looks at first free enough before that time. */
export function mayHaveRoomBefore(state: State, { pool, ask }: Plan, allowance: Allowance, beforeMs: number): boolean {
  if (!isLarge(state) || beforeMs === Infinity) return true;
  const tally = new Tally(pool, ask, allowance);
  for (const node of pool.drains.soonest(fewNodesFor(ask), (each) => tally.isUsable(each))) {
    for (const run of node.runs) {
      if (run.endMs >= beforeMs) break;
      tally.free(run);
    }
  }
  return tally.isEnough;
}

function isLarge({ running }: State): boolean {
  return running.runs.size > FEW_RUNS;
}

function fewNodesFor(ask: Ask): number {
  return 4 + 2 * taskCount(ask);
}

function firstFit(
  state: State,
  pool: Pool,
  ask: Ask,
  runs: readonly Run[],
  tally: Tally,
  allowance: Allowance,
): Plan | undefined {
  const attempt = (count: number, gone = runs.slice(0, count)): Plan | undefined => {
    const holds = placeWithout(pool, ask, gone, allowance);
    return holds && { pool, ask, holds, startMs: runs[count - 1]?.endMs ?? state.nowMs, cost: runs.length };
  };
  let count = 0;
  for (let run = runs[0]; run && !tally.isEnough; run = runs[++count]) tally.free(run);
  if (!tally.isEnough) return undefined;
  const plan = attempt(
    count,
    runs.slice(0, count).filter(({ node }) => tally.hasGained(node)),
  );
  if (plan) return plan;
  // Something other than amounts is in the way, such as a rule. Only trials can tell when it will not be.
  let [low, high, best] = [count, runs.length, attempt(runs.length)];
  while (best && low < high) {
    const middle = (low + high) >> 1;
    const earlier = attempt(middle);
    if (earlier) [high, best] = [middle, earlier];
    else low = middle + 1;
  }
  return best;
}
