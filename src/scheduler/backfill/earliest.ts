import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { NodeAllowance } from "../placement/place.ts";
import { type PlacementRequest, taskCount } from "../requests/request.ts";
import type { PlacementPlan } from "../reservations/plan.ts";
import { compareEnds, type RunningTask } from "../running/run.ts";
import type { State } from "../state.ts";
import { FitCounter, placeWithout } from "./trial.ts";

/** Up to this many tasks, every node is looked at. Beyond it, only those that free up soonest, if they are enough. */
const FEW_RUNS = 1000;

/** Finds where a request fits soonest if tasks run to their time limits. It never counts on endless or foreign work. */
export function earliestFit(
  state: State,
  pool: NodePool,
  request: PlacementRequest,
  allowance: NodeAllowance,
): PlacementPlan | undefined {
  for (const count of isLarge(state) ? [fewNodesFor(request), 64 + 8 * taskCount(request), Infinity] : [Infinity]) {
    const counter = new FitCounter(pool, request, allowance);
    // A task's rules may be about its neighbours on other nodes.
    const isUsable = (node: NodeInfo): boolean =>
      (request.dependsOnPeers && count === Infinity) || counter.isUsable(node);
    const nodes = state.running.endTimesIn(pool.cluster).soonest(count, isUsable);
    const runs: RunningTask[] = [];
    for (const node of nodes) for (const run of state.running.endingOn(node)) runs.push(run);
    runs.sort(compareEnds);
    const plan = firstFit(state, pool, request, runs, counter, allowance);
    if (plan || nodes.size < count) return plan;
  }
  return undefined;
}

/** A quick test for large clusters: whether the nodes that `earliestFit` looks at first free enough by that time. */
export function mayFitBefore(
  state: State,
  { pool, request }: PlacementPlan,
  allowance: NodeAllowance,
  beforeMs: number,
): boolean {
  if (!isLarge(state) || beforeMs === Infinity) return true;
  const counter = new FitCounter(pool, request, allowance);
  for (const node of state.running
    .endTimesIn(pool.cluster)
    .soonest(fewNodesFor(request), (each) => counter.isUsable(each))) {
    for (const run of state.running.on(node)) {
      if (run.endMs >= beforeMs) break;
      counter.free(run);
    }
  }
  return counter.isEnough;
}

function isLarge({ running }: State): boolean {
  return running.runs.size > FEW_RUNS;
}

function fewNodesFor(request: PlacementRequest): number {
  return 4 + 2 * taskCount(request);
}

function firstFit(
  state: State,
  pool: NodePool,
  request: PlacementRequest,
  runs: readonly RunningTask[],
  counter: FitCounter,
  allowance: NodeAllowance,
): PlacementPlan | undefined {
  const attempt = (count: number, gone = runs.slice(0, count)): PlacementPlan | undefined => {
    const allocations = placeWithout(pool, request, gone, allowance);
    return (
      allocations && { pool, request, allocations, startMs: runs[count - 1]?.endMs ?? state.nowMs, cost: runs.length }
    );
  };
  let count = 0;
  for (let run = runs[0]; run && !counter.isEnough; run = runs[++count]) counter.free(run);
  if (!counter.isEnough) return undefined;
  const plan = attempt(
    count,
    runs.slice(0, count).filter(({ node }) => counter.hasGained(node)),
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
