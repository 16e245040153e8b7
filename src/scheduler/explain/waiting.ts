import { showQuantity } from "../../model/quantity.ts";
import { type Amounts, showAmount } from "../../model/resources.ts";
import { list, plural } from "../../model/wording.ts";
import { type Ask, taskCount } from "../ask.ts";
import { type Census, takeCensus, worstShortfall } from "../nodes/census.ts";
import { fits } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Excess } from "../queues/queue.ts";
import type { Demand, Reason } from "../types.ts";

export function whyOverMax({ queue, resource, needed, used, max }: Excess): Reason {
  const show = (amount: bigint): string => showQuantity(resource, amount);
  const message = `needs ${showAmount(resource, needed)}; ${queue.policy.name} uses ${show(used)} of its max ${show(max)}`;
  return { reason: "QueueLimit", message };
}

export function whyParallelism({ parallelism = 0 }: Demand): Reason {
  return { reason: "Parallelism", message: `its parallelism allows ${plural(parallelism, "task")} at once` };
}

export function whyNoRoom(ask: Ask, pools: readonly Pool[]): Reason {
  const needs = `needs ${showAsk(ask)}`;
  const open = pools.filter((pool) => pool.open);
  if (open.length === 0) {
    const which = pools.length === 0 ? "no cluster can run it" : `no work goes to ${list(ask.clusters, "or")} now`;
    return { reason: "ClusterUnavailable", message: `${needs}; ${which}` };
  }
  const roomy = open.find((pool) => fits(pool, ask));
  if (roomy) return { reason: "Queued", message: `${needs}; ${roomy.cluster} has room, and its turn is coming` };
  return { reason: "NoRoom", message: [needs, ...open.map((pool) => shortage(pool, ask))].join("; ") };
}

export function showAmounts(amounts: Amounts): string {
  return list([...amounts].map(([resource, amount]) => showAmount(resource, amount))) || "no resources";
}

/** How many nodes each thing ruled out: "2 nodes without the label a=b, 1 node short of gpu". */
export function showRuledOut({ byRule, byResource }: Census): string {
  return [
    ...[...byRule].map(([rule, nodes]) => `${plural(nodes, "node")} ${rule}`),
    ...[...byResource].map(([resource, nodes]) => `${plural(nodes, "node")} short of ${resource}`),
  ].join(", ");
}

function showAsk(ask: Ask): string {
  const tasks = taskCount(ask);
  return `${showAmounts(ask.total)}${tasks > 1 ? ` for ${tasks} tasks at once` : ""}`;
}

function shortage(pool: Pool, ask: Ask): string {
  const { cluster } = pool;
  const nodes = pool.nodes().length;
  if (nodes === 0) return `${cluster} has no nodes`;
  const census = takeCensus(pool, ask);
  const total = worstShortfall(pool.free, ask.total);
  if (nodes === 1 && total && census.byRule.size === 0) {
    const capacity = showAmount(total.resource, pool.capacity.get(total.resource) ?? 0n);
    return `${cluster} has ${showQuantity(total.resource, total.free)} of ${capacity} free`;
  }
  const { part, places, closest } = census;
  if (places >= part.count) return `${cluster} has room for each group alone, but not for all together`;
  const tasks = ask.parts.length > 1 ? ` of ${showAmounts(part.shape.resources)}` : "";
  const room = taskCount(ask) > 1 ? `has room for ${places} of ${plural(part.count, "task")}${tasks}` : "has no room";
  const ruledOut = showRuledOut(census);
  const nearest = closest
    ? ` (the closest, ${closest.node}, has ${showAmount(closest.resource, closest.free)} free)`
    : "";
  return `${cluster} ${room}${ruledOut && `: ${ruledOut}`}${nearest}`;
}
