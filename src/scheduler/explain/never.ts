import { isBytes, showQuantity, UNIT } from "../../model/quantity.ts";
import { showAmount } from "../../model/resources.ts";
import { plural } from "../../model/wording.ts";
import { type Ask, makeAsk, taskCount } from "../ask.ts";
import { takeCensus } from "../nodes/census.ts";
import { fits } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Queue } from "../queues/queue.ts";
import { nextSteps } from "../steps.ts";
import type { Demand, Reason } from "../types.ts";
import { showRuledOut } from "./waiting.ts";

/** Why a demand could not be met even on these empty pools, with advice. It completes "NAME can never start: ". */
export function whyNever(demand: Demand, queue: Queue, pools: readonly Pool[]): Reason | undefined {
  const asks = nextSteps(demand).map(({ ask }) => ask);
  const possible = (ask: Ask): boolean => !queue.excess(ask.total, "ever") && pools.some((pool) => fits(pool, ask));

  for (const ask of asks) {
    const excess = queue.excess(ask.total, "ever");
    if (!excess) continue;
    const { resource, needed, max } = excess;
    const limit = `the max of queue ${excess.queue.policy.name} is ${showQuantity(resource, max)}`;
    const advice = advise(ask, resource, possible) ?? "Try another queue.";
    return {
      reason: "OverQueueMax",
      message: `it needs ${showAmount(resource, needed)} at once, and ${limit}. ${advice}`,
    };
  }
  if (pools.some((pool) => asks.every((ask) => fits(pool, ask)))) return undefined;
  const ask = asks.find((each) => !possible(each));
  if (!ask) return { reason: "TooLarge", message: "no one cluster can run all of its groups. Try a job for each." };
  const { cause, resource } = shortage(ask, pools);
  const advice = resource === undefined ? undefined : advise(ask, resource, possible);
  return { reason: "TooLarge", message: `${cause}. ${advice ?? "See what there is with: muster get nodes -o wide"}` };
}

function shortage(ask: Ask, pools: readonly Pool[]): { cause: string; resource?: string } {
  for (const [resource, needed] of ask.total) {
    const amountIn = (pool: Pool): bigint => pool.capacity.get(resource) ?? 0n;
    const largest = pools.reduce((best, pool) => (amountIn(pool) > amountIn(best) ? pool : best));
    if (amountIn(largest) >= needed) continue;
    const has = amountIn(largest) === 0n ? "no cluster has any" : undefined;
    const most = `the largest cluster (${largest.cluster}) has ${showQuantity(resource, amountIn(largest))}`;
    return { cause: `it needs ${showAmount(resource, needed)} at once, and ${has ?? most}`, resource };
  }
  const { pool, census } = pools
    .map((each) => ({ pool: each, census: takeCensus(each, ask) }))
    .reduce((best, next) => (next.census.places > best.census.places ? next : best));
  const { part, places, closest } = census;
  if (places === 0 && closest) {
    const { resource, needed, free, node } = closest;
    const most = `the largest node that it may use (${node}) has ${showQuantity(resource, free)}`;
    return { cause: `a task needs ${showAmount(resource, needed)}, and ${most}`, resource };
  }
  if (places >= part.count) return { cause: `its groups do not fit on the nodes of ${pool.cluster} together` };
  const ruledOut = showRuledOut(census);
  const room = `${pool.cluster} has room for ${places}${ruledOut && ` (${ruledOut})`}`;
  const resource = closest?.resource ?? (part.shape.resources.has("gpu") ? "gpu" : "cpu");
  return { cause: `it needs room for ${plural(part.count, "task")} at once, and ${room}`, resource };
}

/** The least change that would make it possible, found by trying: less of the resource, or else fewer tasks. */
function advise(ask: Ask, resource: string, possible: (ask: Ask) => boolean): string | undefined {
  const [part, ...others] = ask.parts;
  if (!part || others.length > 0) return "Try fewer or smaller tasks.";
  const { shape, count } = part;
  const step = isBytes(resource) ? UNIT << 20n : resource === "cpu" ? 10n : UNIT;
  const steps = largest((shape.resources.get(resource) ?? 0n) / step, (candidate) => {
    const resources = new Map(shape.resources).set(resource, candidate * step);
    return possible(makeAsk([{ shape: { ...shape, resources }, count }], ask.clusters));
  });
  if (steps > 0n) {
    const amount = showQuantity(resource, steps * step);
    const isFlag = ["cpu", "memory", "gpu"].includes(resource);
    return isFlag ? `Try --${resource} ${amount}.` : `Try ${amount} ${resource} for each task.`;
  }
  const tasks = largest(BigInt(taskCount(ask)), (candidate) =>
    possible(makeAsk([{ shape, count: Number(candidate) }], ask.clusters)),
  );
  return tasks > 0n ? `Try -n ${tasks}.` : undefined;
}

/** The largest number from 1 to `most` that passes, or 0. */
function largest(most: bigint, passes: (candidate: bigint) => boolean): bigint {
  let [low, high] = [0n, most];
  while (low < high) {
    const middle = (low + high + 1n) / 2n;
    if (passes(middle)) low = middle;
    else high = middle - 1n;
  }
  return low;
}
