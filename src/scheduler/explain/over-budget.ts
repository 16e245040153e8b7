// What spent budgets mean for a waiting job.

import { showBudget, showHours } from "../../model/budget-wording.ts";
import { formatDuration } from "../../model/duration.ts";
import { modelIn } from "../../model/gpus.ts";
import { toTime } from "../../model/time.ts";
import { resourcesOf } from "../budgets/steps.ts";
import type { Tally } from "../budgets/tally.ts";
import { fits } from "../placement/place.ts";
import { nextSteps, type Step } from "../requests/steps.ts";
import type { State } from "../state.ts";
import { order } from "../structures/sorted.ts";
import type { BudgetPolicy, Demand, Reason } from "../types.ts";
import type { Internals } from "./openings.ts";
import { showRequest } from "./waiting.ts";

/** How a spent budget stands in a job's way. */
export interface BudgetBar {
  /** held: the job cannot start. borrows: it can only as a borrower. narrowed: it can, but not on every model. */
  readonly effect: "held" | "borrows" | "narrowed";
  readonly tally: Tally;
  /** When that ends, if running tasks go on to their time limits. It is infinite if it does not. */
  readonly untilMs: number;
  readonly needs: string;
}

/** Returns undefined if no spent budget concerns the job. */
export function budgetBarOn({ state, demands }: Internals, demand: Demand): BudgetBar | undefined {
  const spent = demands.spentFor(demand);
  if (spent.length === 0 || demands.isAtParallelism(demand)) return undefined;
  const [{ budgets }, queue] = [state, state.queues.get(demand.queue)];
  const stepsUnder = (tallies: readonly Tally[]): Step[] => nextSteps(demand, queue, undefined, resourcesOf(tallies));
  const free = stepsUnder([]);
  const concerns = (tally: Tally): boolean => keyOf(stepsUnder([tally])) !== keyOf(free);
  const bars = spent.filter(concerns).sort((a, b) => order(budgets.opensAtMs(a), budgets.opensAtMs(b)));
  const [first, request] = [bars[0], free[0]?.requests[0]];
  if (!first || !request) return undefined;
  const needs = `needs ${showRequest(request)}`;
  const leaveNothing = (tallies: readonly Tally[]): boolean =>
    stepsUnder(tallies).every(
      (step, at) => step.requests.length === 0 || (!couldFit(state, step) && couldFit(state, free[at] as Step)),
    );
  for (const effect of ["held", "borrows"] as const) {
    const counts = ({ lends }: Tally): boolean => effect === "borrows" || !lends;
    // The bars lift in order, and this is the last to lift before the job has somewhere to go.
    const tally = bars.filter(counts).findLast((_, at, all) => leaveNothing(all.slice(at)));
    if (!tally) continue;
    // By then running tasks may have spent a budget that is open now.
    const all = budgets.talliesOf(demand).filter(counts);
    const spells = all.flatMap((each) => budgets.spellsOf(each).map((spell) => ({ ...spell, tally: each })));
    const spentAt = (atMs: number): Tally[] =>
      spells.filter(({ fromMs, untilMs }) => fromMs <= atMs && atMs < untilMs).map((spell) => spell.tally);
    const ends = spells.map(({ untilMs }) => untilMs).sort(order);
    const untilMs = ends.find((atMs) => !leaveNothing(spentAt(atMs))) ?? Number.POSITIVE_INFINITY;
    return { effect, tally, untilMs, needs };
  }
  return { effect: "narrowed", tally: first, untilMs: budgets.opensAtMs(first), needs };
}

export function whyHeld({ tally, untilMs, needs }: BudgetBar, nowMs: number): Reason {
  return { reason: "OverBudget", message: `${needs}; ${showUse(tally, nowMs)}, so ${showOutlook(tally, untilMs)}` };
}

function showOutlook({ budget, runs }: Tally, untilMs: number): string {
  if (!budget.isRead) return "it waits for that";
  if (budget.policy.gpuHours === 0) return "it cannot start unless that is raised";
  if (untilMs === Number.POSITIVE_INFINITY) return "it cannot start while the tasks that have no time limit go on";
  return `it can start at ${showTime(untilMs)}${runs.size > 0 ? ", or sooner if running tasks end early" : ""}`;
}

/** Adds to the reason of a job that a budget does not hold outright. Nodes are not added for such a job. */
export function withBudget({ reason, message }: Reason, { effect, tally, untilMs }: BudgetBar, nowMs: number): Reason {
  const gpus = modelIn(tally.budget.policy.resource) ?? "GPUs";
  const limit = effect === "borrows" || tally.lends ? `may only borrow ${gpus}` : `may take no ${gpus}`;
  const until = untilMs < Number.POSITIVE_INFINITY ? ` until ${showTime(untilMs)}` : "";
  return { reason, message: `${message}; ${showUse(tally, nowMs)}, so it ${limit}${until}` };
}

export function showHolder({ user, budget: { queue } }: Tally): string {
  return user === undefined ? queue : `${user} in ${queue}`;
}

export function showBudgetPolicy({ gpuHours, resource, periodMs }: BudgetPolicy): string {
  return showBudget({ gpuHours, model: modelIn(resource), period: formatDuration(periodMs) });
}

function showUse(tally: Tally, nowMs: number): string {
  const { policy, isRead } = tally.budget;
  const [holder, budget, used] = [showHolder(tally), showBudgetPolicy(policy), tally.usedHours(nowMs)];
  if (!isRead) return `what ${holder} has used of a budget of ${budget} is being read`;
  if (policy.gpuHours === 0) return `${holder} has a budget of ${budget}`;
  const rest = used < policy.gpuHours && tally.runs.size > 0 ? ", and running tasks use the rest" : "";
  return `${holder} has used ${showHours(used)} of a budget of ${budget}${rest}`;
}

function showTime(atMs: number): string {
  return toTime(Math.ceil(atMs / 1000) * 1000).replace(".000", "");
}

function keyOf(steps: readonly Step[]): string {
  return steps.flatMap(({ requests }) => requests.map(({ key }) => key)).join("\n");
}

function couldFit(state: State, { requests }: Step): boolean {
  return requests.some((request) => fits(state.pool(request.cluster).emptied(), request));
}
