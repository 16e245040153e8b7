import { GPU, modelIn } from "../../model/gpus.ts";
import { showQuantity } from "../../model/quantity.ts";
import { type Amounts, showAmount } from "../../model/resources.ts";
import { list, plural } from "../../model/wording.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { Censuses } from "../placement/census.ts";
import { diagnoseFit, type FitDiagnosis, worstShortfall } from "../placement/diagnosis.ts";
import { fits } from "../placement/place.ts";
import type { Excess, Meter } from "../queues/meter.ts";
import { mergedParts, type PlacementRequest, taskCount } from "../requests/request.ts";
import type { Demand, Reason } from "../types.ts";
import { moreNodesWouldHelp } from "./more-nodes.ts";

/** Every node may have a taint of its own. */
const MOST_RULES_SHOWN = 8;

/** A request on its cluster, and the queue's limit that it would exceed, if any. */
export interface Option {
  readonly request: PlacementRequest;
  readonly pool: NodePool;
  readonly excess: Excess | undefined;
}

export function whyParallelism({ parallelism = 0 }: Demand): Reason {
  return { reason: "Parallelism", message: `its parallelism allows ${plural(parallelism, "task")} at once` };
}

/** Says why a step with these options has not been placed. */
export function whyWaiting(options: readonly Option[], censuses: Censuses): Reason {
  const [first] = options;
  if (!first) return { reason: "ClusterUnavailable", message: "no cluster can run it" };
  const obstacle = obstacleOf(first.request);
  if (obstacle && options.every(({ request }) => obstacleOf(request))) return obstacle;
  if (first.excess && options.every(({ excess }) => excess)) {
    return {
      reason: first.excess.meter.holder === undefined ? "QueueLimit" : "UserLimit",
      message: [...new Set(inEachNodeGroup(options).map(showExcess))].join("; or "),
    };
  }
  const open = options.filter(({ pool }) => pool.open);
  const needs = `needs ${showRequest((open[0] ?? first).request)}`;
  if (open.length === 0) {
    const clusters = options.map(({ pool }) => pool.cluster);
    return { reason: "ClusterUnavailable", message: `${needs}; no work goes to ${list(clusters, "or")} now` };
  }
  const fitting = open.find(({ request, pool, excess }) => !excess && fits(pool, request));
  if (fitting)
    return { reason: "Queued", message: `${needs}; ${fitting.pool.cluster} has room, and its turn is coming` };
  const message = [needs, ...new Set(open.map((option, at) => whyNotThere(option, open[at - 1], censuses)))].join("; ");
  return open.some(lacksNodes) ? { reason: "NoRoom", message, lacksNodes: true } : { reason: "NoRoom", message };
}

/** Whether more nodes would help an option that has been found not to fit. */
export function lacksNodes({ request, pool, excess }: Option): boolean {
  return pool.open && !excess && moreNodesWouldHelp(pool, request);
}

function showAmounts(amounts: Amounts): string {
  // "2 gpu/h100" says all that "2 gpu" would.
  const isOfOneModel = [...amounts].some(
    ([name, amount]) => modelIn(name) !== undefined && amount === amounts.get(GPU),
  );
  const shown = [...amounts].filter(([resource]) => resource !== GPU || !isOfOneModel);
  return list(shown.map(([resource, amount]) => showAmount(resource, amount))) || "no resources";
}

/** Says how many nodes each thing ruled out: "2 nodes without the label a=b, 1 node short of gpu". */
export function showRuledOut({ byRule, byResource }: FitDiagnosis): string {
  const rules = [...byRule].sort(([, a], [, b]) => b - a);
  const others = rules.splice(MOST_RULES_SHOWN).reduce((sum, [, nodes]) => sum + nodes, 0);
  if (others > 0) rules.push(["ruled out otherwise", others]);
  return [
    ...rules.map(([rule, nodes]) => `${plural(nodes, "node")} ${rule}`),
    ...[...byResource].map(([resource, nodes]) => `${plural(nodes, "node")} short of ${resource}`),
  ].join(", ");
}

export function showRequest(request: PlacementRequest): string {
  if (hasSlices(request)) return `${showAmounts(request.resources.amounts)} at once`;
  const tasks = taskCount(request);
  return `${showAmounts(request.resources.amounts)}${tasks > 1 ? ` for ${tasks} tasks at once` : ""}`;
}

function hasSlices({ parts }: PlacementRequest): boolean {
  return parts.some(({ shape }) => shape.isSlice);
}

export function showMeter({ queue, holder }: Meter): string {
  if (holder === undefined) return queue || "the installation";
  return `${holder} in ${queue || "all queues"}`;
}

/** Returns the first option's excess, and those of the other node groups that the step could use. */
function inEachNodeGroup(options: readonly Option[]): Excess[] {
  return options
    .filter(({ request }, at) => at === 0 || nodeGroupsOf(request) !== "")
    .flatMap(({ excess }) => excess ?? [])
    .slice(0, MOST_RULES_SHOWN);
}

function nodeGroupsOf({ parts }: PlacementRequest): string {
  return list([...new Set(parts.flatMap(({ nodeGroups = [] }) => nodeGroups.map(({ name }) => name)))]);
}

function showExcess({ meter, resource, needed, used, max, kept }: Excess): string {
  if (resource === "jobs")
    return `needs a turn; ${showMeter(meter)} runs ${plural(Number(used), "job")} of its max ${max}`;
  const show = (amount: bigint): string => showQuantity(resource, amount);
  const use = `${showMeter(meter)} uses ${show(used)} of its ${meter.isCapacity ? "" : "max "}${show(max)}`;
  return `needs ${showAmount(resource, needed)}; ${use}${kept > 0n ? `, and other queues keep ${show(kept)} idle` : ""}`;
}

function obstacleOf({ parts }: PlacementRequest): Reason | undefined {
  const obstacle = parts.find(({ shape }) => shape.rules?.obstacle)?.shape.rules?.obstacle;
  return obstacle && { reason: obstacle.reason, message: obstacle.message };
}

function whyNotThere({ request, pool, excess }: Option, before: Option | undefined, censuses: Censuses): string {
  const obstacle = obstacleOf(request);
  if (obstacle) return `on ${pool.cluster}, ${obstacle.message}`;
  if (excess) return `on ${pool.cluster}, it ${showExcess(excess)}`;
  const groups = nodeGroupsOf(request);
  if (groups) return `in ${groups}, ${shortage(pool, request, censuses)}`;
  const model = request.parts.find(({ shape }) => shape.rules?.gpuModel)?.shape.rules?.gpuModel;
  return `${model && before?.pool === pool ? `with ${model} instead, ` : ""}${shortage(pool, request, censuses)}`;
}

function shortage(pool: NodePool, request: PlacementRequest, censuses: Censuses): string {
  const { cluster } = pool;
  const diagnosis = diagnoseFit(pool, request, censuses);
  const { nodes } = diagnosis;
  if (nodes === 0) return `${cluster} has no nodes`;
  const total = worstShortfall(pool.free.amounts, request.resources.amounts);
  if (total && (hasSlices(request) || (nodes === 1 && diagnosis.byRule.size === 0))) {
    const capacity = showAmount(total.resource, pool.capacity.amounts.get(total.resource) ?? 0n);
    return `${cluster} has ${showQuantity(total.resource, total.free)} of ${capacity} free`;
  }
  const { part, places, closest } = diagnosis;
  if (places >= part.count) return `${cluster} has room for each group alone, but not for all together`;
  const ruledOut = showRuledOut(diagnosis);
  if (part.shape.isSlice) return `${cluster} has too little that it can use${ruledOut && `: ${ruledOut}`}`;
  const tasks = mergedParts(request).length > 1 ? ` of ${showAmounts(part.shape.resources)}` : "";
  const fit =
    taskCount(request) > 1 ? `has room for ${places} of ${plural(part.count, "task")}${tasks}` : "has no room";
  const nearest = closest
    ? ` (the closest, ${closest.node}, has ${showAmount(closest.resource, closest.free)} free)`
    : "";
  return `${cluster} ${fit}${ruledOut && `: ${ruledOut}`}${nearest}`;
}
