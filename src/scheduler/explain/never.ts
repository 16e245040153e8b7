import { isBytes, showQuantity, UNIT } from "../../model/quantity.ts";
import { type Amounts, NOTHING, showAmount } from "../../model/resources.ts";
import { plural } from "../../model/wording.ts";
import { type Ask, makeAsk, type Part } from "../ask.ts";
import { largest } from "../largest.ts";
import { takeCensus } from "../nodes/census.ts";
import { fits } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Queue } from "../queues/queue.ts";
import { nextSteps, shapeOn } from "../steps.ts";
import type { Demand, Reason, Shape } from "../types.ts";
import { showRuledOut } from "./waiting.ts";

/** One cluster with no work on it, and each thing that the demand could be given next there. */
interface Prospect {
  readonly pool: Pool;
  readonly asks: readonly Ask[];
}

interface Trial {
  readonly pool: Pool;
  readonly ask: Ask;
  /** What its first part would need if the cluster added nothing, such as a sidecar. */
  readonly asked: Amounts;
}

/** Why a demand could not be met even if these pools were empty, with advice. It completes "NAME can never start: ". */
export function whyNever(demand: Demand, queue: Queue, pools: readonly Pool[]): Reason | undefined {
  if (pools.length === 0) return { reason: "ClusterUnavailable", message: "no cluster can run it" };
  const prospects = pools.map((pool): Prospect => {
    const groups = demand.groups.map((group) => ({
      ...group,
      shape: atBest(shapeOn(group, pool.cluster)),
      shapeOn: undefined,
    }));
    const steps = nextSteps({ ...demand, groups, clusters: [pool.cluster] });
    return { pool: pool.emptied(), asks: steps.flatMap(({ asks }) => asks) };
  });
  const allowed = prospects.filter(({ asks }) => asks.every(({ total }) => !queue.excessWhenIdle(total)));
  if (allowed.some(({ pool, asks }) => asks.every((ask) => fits(pool, ask)))) return undefined;

  const possible = ({ pool, ask }: Trial): boolean => !queue.excessWhenIdle(ask.total) && fits(pool, ask);
  const asked = nextSteps({ ...demand, clusters: [] }).map(
    ({ groups: [at = 0] }) => demand.groups[at]?.shape.resources,
  );
  const trialsOf = (step: number, among: readonly Prospect[]): Trial[] =>
    among.map(({ pool, asks }) => ({ pool, ask: asks[step] as Ask, asked: asked[step] ?? NOTHING }));
  for (const [step, { total }] of (prospects[0] as Prospect).asks.entries()) {
    const excess = allowed.length === 0 && queue.excessWhenIdle(total);
    if (!excess) continue;
    const { resource, needed, max } = excess;
    const limit = `the max of queue ${excess.queue.policy.name} is ${showQuantity(resource, max)}`;
    const advice = advise(trialsOf(step, prospects), resource, possible) ?? "Try another queue.";
    const message = `it needs ${showAmount(resource, needed)} at once, and ${limit}. ${advice}`;
    return { reason: "OverQueueMax", message };
  }
  const trials = allowed[0]?.asks.map((_, step) => trialsOf(step, allowed)).find((each) => !each.some(possible));
  if (!trials) return { reason: "TooLarge", message: "no one cluster can run all of its groups. Try a job for each." };
  const { cause, resource } = shortage(trials);
  const advice = resource === undefined ? undefined : advise(trials, resource, possible);
  return { reason: "TooLarge", message: `${cause}. ${advice ?? "See what there is with: muster get nodes -o wide"}` };
}

/** Without what may pass, or what the right neighbours could satisfy. */
function atBest(shape: Shape): Shape {
  if (!shape.rules) return shape;
  const { obstacle: _obstacle, affinity: _affinity, spread: _spread, ...rules } = shape.rules;
  return { ...shape, rules };
}

function shortage(trials: readonly Trial[]): { cause: string; resource?: string } {
  for (const resource of (trials[0] as Trial).ask.total.keys()) {
    const has = ({ pool }: Trial): bigint => pool.capacity.get(resource) ?? 0n;
    const needs = ({ ask }: Trial): bigint => ask.total.get(resource) ?? 0n;
    if (trials.some((trial) => has(trial) >= needs(trial))) continue;
    const best = trials.reduce((most, trial) => (has(trial) > has(most) ? trial : most));
    const most = `the largest cluster (${best.pool.cluster}) has ${showQuantity(resource, has(best))}`;
    const there = has(best) === 0n ? "no cluster has any" : most;
    return { cause: `it needs ${showAmount(resource, needs(best))} at once, and ${there}`, resource };
  }
  const { pool, census } = trials
    .map((trial) => ({ pool: trial.pool, census: takeCensus(trial.pool, trial.ask) }))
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
  const resource = census.scarcest ?? closest?.resource ?? "cpu";
  return { cause: `it needs room for ${plural(part.count, "task")} at once, and ${room}`, resource };
}

/** The least change that would make it possible, found by trying: less of the resource, or else fewer tasks. */
function advise(trials: readonly Trial[], resource: string, possible: (trial: Trial) => boolean): string | undefined {
  if (trials.some(({ ask }) => ask.parts.length > 1)) return "Try fewer or smaller tasks.";
  const partOf = ({ ask }: Trial): Part => ask.parts[0] as Part;
  const helps = (change: (part: Part) => Part): boolean =>
    trials.some((trial) => possible({ ...trial, ask: makeAsk([change(partOf(trial))], trial.pool.cluster) }));
  const first = partOf(trials[0] as Trial);
  const asked = trials[0]?.asked.get(resource) ?? 0n;
  const step = isBytes(resource) ? UNIT << 20n : resource === "cpu" ? 10n : UNIT;
  const steps = largest(asked / step, (candidate) =>
    helps(({ shape, count }) => {
      const added = (shape.resources.get(resource) ?? asked) - asked;
      const resources = new Map(shape.resources).set(resource, candidate * step + (added > 0n ? added : 0n));
      return { shape: { ...shape, resources }, count };
    }),
  );
  if (steps > 0n) {
    const amount = showQuantity(resource, steps * step);
    const isFlag = ["cpu", "memory", "gpu"].includes(resource);
    return isFlag ? `Try --${resource} ${amount}.` : `Try ${amount} ${resource} for each task.`;
  }
  const tasks = largest(BigInt(first.count), (count) => helps(({ shape }) => ({ shape, count: Number(count) })));
  return tasks > 0n ? `Try -n ${tasks}.` : undefined;
}
