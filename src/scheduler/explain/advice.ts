import { formatDuration } from "../../model/duration.ts";
import { GPU } from "../../model/gpus.ts";
import { isBytes, UNIT } from "../../model/quantity.ts";
import { showAmount } from "../../model/resources.ts";
import { plural } from "../../model/wording.ts";
import type { Steps } from "../../runtime/steps.ts";
import { type Cause, PreemptionRights } from "../preemption/rights.ts";
import { VictimSearch } from "../preemption/search.ts";
import type { Victim } from "../preemption/victims.ts";
import { largest } from "../structures/largest.ts";
import type { Allocation, Demand, Shape } from "../types.ts";
import { entriesOf, type Internals, openingFor } from "./openings.ts";
import { type SchedulerSnapshot, tryOut } from "./snapshot.ts";
import { type Option, showMeter } from "./waiting.ts";

const SECOND = 1000n;
const LONGEST_LIMIT_S = 365n * 86_400n;
/** A try that fails has given a job ahead its reservation, so the next try knows more. */
const MOST_TRIES = 4;
const PREEMPT_OWN = "preemptOwn (--preempt-own)";

interface Change {
  readonly changed: Demand;
  readonly words: string;
}

interface Priorities {
  /** That of the first job in its queue, if that is another. */
  readonly ahead: number | undefined;
  /** The highest that needs no admin. */
  readonly allowed: number;
}

type Test = (changed: Demand) => boolean;

/**
 * Suggests a change that would start a job sooner. One that says "now" has been tried, on the snapshot if there is one.
 */
export function* advise(
  real: Internals,
  snapshot: SchedulerSnapshot | undefined,
  demand: Demand,
  options: readonly Option[],
  priorities: Priorities,
): Steps<string | undefined> {
  const fitsNow: Test = (changed) => openingFor(snapshot ?? real, changed) !== undefined;
  function* startsNow(changed: Demand): Steps<boolean> {
    yield;
    return snapshot ? (yield* tryOut(snapshot, changed)) === "starts" : fitsNow(changed);
  }
  if (yield* startsNow(demand)) return undefined;
  const isSparing = demand.sparesOwn && !causesFor(real, demand) && displaces(real, { ...demand, sparesOwn: false });
  const own = isSparing
    ? `With ${PREEMPT_OWN} it would start sooner, by stopping running jobs of its own user.`
    : undefined;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const change = shorter(demand, fitsNow) ?? smaller(demand, fitsNow);
    if (!change) break;
    if (yield* startsNow(change.changed))
      return [`With ${change.words} it would start now.`, own ?? []].flat().join(" ");
  }
  if (own) return own;
  const excess = options.find((option) => option.excess)?.excess;
  if (excess) {
    const limit = excess.resource === "jobs" ? "maxRunningJobs" : `limit on ${excess.resource}`;
    return `A higher ${limit} for ${showMeter(excess.meter)} would let it start sooner.`;
  }
  return causesFor(real, demand) ? undefined : higherPriority(real, demand, priorities);
}

function higherPriority(real: Internals, demand: Demand, { ahead, allowed }: Priorities): string | undefined {
  const say = (priority: number, outcome: string): string =>
    `With priority ${priority} ${outcome}.${priority > allowed ? " That priority needs an admin." : ""}`;
  const { scope, offsetInScope } = real.state.queues.get(demand.queue);
  // A job that displaced others from behind a higher priority would be displaced by that one in turn.
  const above = Math.max(Math.max(...scope.running.keys()) - offsetInScope + 1, (ahead ?? -Infinity) + 1);
  const raised = above > demand.priority ? { ...demand, priority: above } : undefined;
  if (raised && displaces(real, raised)) return say(above, "it would displace running jobs of its queue");
  if (ahead !== undefined) return say(ahead + 1, "it would go first in its queue");
  if (!raised?.sparesOwn || !displaces(real, { ...raised, sparesOwn: false })) return undefined;
  return say(above, `and ${PREEMPT_OWN} it would displace running jobs of its own user`);
}

function displaces(internals: Internals, demand: Demand): boolean {
  return causesFor(internals, demand)?.some((cause) => cause === "priority" || cause === "budget") ?? false;
}

/** Returns the causes for which the demand would preempt others, or undefined if it would not. */
function causesFor(internals: Internals, demand: Demand): Cause[] | undefined {
  return victimsOf(internals, demand)?.flatMap(({ cause }) => cause ?? []);
}

/** Returns what the demand has a right to displace, as far as that can be told without a snapshot. */
export function displacedBy(internals: Internals, demand: Demand): Allocation[] {
  const victims = demand.neverPreempts ? [] : (victimsOf(internals, demand) ?? []);
  return victims.flatMap(({ cause, runs }) => (cause ? runs.map(({ allocation }) => allocation) : []));
}

function victimsOf(internals: Internals, demand: Demand): readonly Victim[] | undefined {
  const { state } = internals;
  for (const entry of entriesOf(internals, demand).filter(({ isBorrower }) => !isBorrower)) {
    for (const { pool, request } of entry.equivClass.verdicts) {
      const found =
        pool.open &&
        new VictimSearch(state, entry, pool, request, new PreemptionRights(state, entry, request.quota)).run();
      if (found && found.victims.length > 0) return found.victims;
    }
  }
  return undefined;
}

function shorter(demand: Demand, fitsNow: Test): Change | undefined {
  const limited = (seconds: bigint): Demand => ({ ...demand, timeLimitMs: Number(seconds * SECOND) });
  const most = Math.min(Number(LONGEST_LIMIT_S), Math.floor((demand.timeLimitMs ?? Infinity) / 1000));
  const seconds = largest(BigInt(most), (each) => fitsNow(limited(each)));
  if (seconds < 2n || seconds === BigInt(most)) return undefined;
  // The limit has a little to spare, since time goes on while a person reads the advice.
  const limitMs = Math.ceil(Number(seconds) * 0.9) * 1000;
  return { changed: { ...demand, timeLimitMs: limitMs }, words: `a time limit of ${formatDuration(limitMs, 2)}` };
}

function smaller(demand: Demand, fitsNow: Test): Change | undefined {
  const [group, other] = demand.groups;
  if (!group || other || group.shape.isSlice) return undefined;
  const fewer = (count: bigint): Demand => ({
    ...demand,
    groups: [{ ...group, waiting: Number(count), together: Number(count) }],
  });
  const tasks = largest(BigInt(group.together) - 1n, (count) => fitsNow(fewer(count)));
  if (tasks > 0n)
    return { changed: fewer(tasks), words: `${plural(Number(tasks), "task")}, or minReplicas: ${tasks},` };
  for (const [resource, requested] of group.shape.resources) {
    const step = stepOf(resource, requested);
    const less = (count: bigint): Demand => {
      const cut = (shape: Shape): Shape => {
        const amount = (shape.resources.get(resource) ?? requested) - requested + count * step;
        return { ...shape, resources: new Map(shape.resources).set(resource, amount) };
      };
      const shapeOn = new Map([...(group.shapeOn ?? [])].map(([cluster, shape]) => [cluster, cut(shape)]));
      return { ...demand, groups: [{ ...group, shape: cut(group.shape), shapeOn }] };
    };
    const steps = largest((requested - 1n) / step, (count) => fitsNow(less(count)));
    if (steps > 0n) return { changed: less(steps), words: `${showAmount(resource, steps * step)} for each task` };
  }
  return undefined;
}

/** Only a job that asks for a share of a GPU is known to be able to use one. */
function stepOf(resource: string, requested: bigint): bigint {
  if (isBytes(resource)) return UNIT << 20n;
  if (resource === "cpu") return 100n;
  return resource === GPU && requested < UNIT ? 10n : UNIT;
}
