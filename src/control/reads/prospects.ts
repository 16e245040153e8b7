import type { Actor } from "../../auth/actor.ts";
import { formatDuration, roughDuration } from "../../model/duration.ts";
import type { Explanation, Forecast } from "../../model/schemas/requests.ts";
import { toTime } from "../../model/time.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { Demand, Estimate } from "../../scheduler/types.ts";
import type { StoredJob } from "../../store/records.ts";
import { highestPriority, visibilityOf } from "../access/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { PATIENCE_MS } from "./forecaster.ts";
import { type ViewDeps, viewJob } from "./job-views.ts";

export type ProspectsView = Omit<Forecast, "name" | "clusters">;

const UNKNOWN = {
  noEnd: "it waits for work that has no time limit, or for nodes",
  endsFirst: "it has started, and has no room to grow before its time limit",
  budget: "not known until its budget has room for it",
} as const;
/** An estimate that is younger than this does not mention its age. */
const RECENT_MS = 5000;

const NOT_QUEUED: Readonly<Record<string, string>> = {
  New: "not known until the jobs that it waits for have ended",
  Submitted: "not known until what it waits for is put right",
  Suspended: "not until it is resumed",
  Reserving: "it has its room, and starts once its tasks are ready",
  Resuming: "not known until its old tasks have stopped",
  Recovering: "not known until its cluster can be reached",
  Accepted: "not known: it is not asking for room just now",
  Running: "it has started",
};

export type ProspectDeps = ViewDeps & Pick<Kernel, "clock">;

export async function explain(deps: ProspectDeps, actor: Actor, job: StoredJob): Promise<Explanation> {
  const { scheduler, forecaster, clock } = deps;
  // Only on a small site is advice tried on a snapshot.
  const untilMs = scheduler.estimatesState().isSmall ? clock.now() + PATIENCE_MS : 0;
  if (scheduler.demandOf(job.record.id)) await forecaster.provide();
  const prospects = await forecaster.answer(function* (isThorough) {
    const demand = scheduler.demandOf(job.record.id);
    return demand && (yield* prospectsOf(deps, demand, isThorough));
  }, untilMs);
  const { id, name, notBeforeMs } = job.record;
  const { state, parties, ...status } = viewJob(deps, actor, job).status;
  const own = deps.jobs.workloads.of(job).explain?.(job, visibilityOf(deps.catalog, actor, job.record));
  const {
    reason,
    message,
    estimate: usual = status.held ? "not until it is released" : NOT_QUEUED[state],
  } = { ...status, ...own };
  const backoffMs = (notBeforeMs ?? 0) - deps.clock.now();
  const isBackingOff = state === "Accepted" && backoffMs > 0 && !status.held;
  const estimate = isBackingOff ? `it asks for room again in ${formatDuration(backoffMs, 2)}` : usual;
  const outlook = prospects ?? noProspects(estimate ?? "it will start no more tasks");
  return { id, name, state, reason, message, ...outlook, parties };
}

export function noProspects(estimate: string): ProspectsView {
  return { ahead: { count: 0, jobs: [] }, inTheWay: { count: 0, jobs: [] }, estimate };
}

/** Other jobs are shown only by what anyone may see of them: that they exist, whose they are, and their time limits. */
export function* prospectsOf(deps: ProspectDeps, demand: Demand, isThorough: boolean): Steps<ProspectsView> {
  const mostPriority = highestPriority(deps.catalog, demand.queue);
  const { ahead, inTheWay, estimate, advice } = yield* deps.scheduler.prospects(demand, isThorough, mostPriority);
  const named = (job: string): ProspectsView["ahead"]["jobs"] => {
    const record = deps.jobs.get(job)?.record;
    return record ? [{ id: record.id, name: record.name, owner: record.owner }] : [];
  };
  const running = inTheWay.jobs.flatMap(({ job, endMs }) =>
    named(job).map((each) => ({ ...each, endsBy: endMs < Infinity ? toTime(endMs) : undefined })),
  );
  const hasTime = (estimate.atMs ?? estimate.likelyMs) !== undefined;
  return {
    ahead: { count: ahead.count, jobs: ahead.jobs.flatMap(named) },
    inTheWay: { count: inTheWay.count, jobs: running },
    estimatedStartAt: toTime(estimate.atMs),
    likelyStartAt: toTime(estimate.likelyMs),
    estimatedAt: hasTime ? toTime(estimate.madeAtMs) : undefined,
    estimate: inWords(estimate, deps.clock.now()),
    advice,
  };
}

function inWords(
  { atMs, likelyMs, unknown = "noEnd", isReserved, isRough, madeAtMs }: Estimate,
  nowMs: number,
): string {
  if (atMs !== undefined && atMs - nowMs < 1000) return "now";
  const when = (ms: number): string => (ms - nowMs < 1000 ? "any moment now" : `in ${roughDuration(ms - nowMs)}`);
  const noTime =
    unknown === "noEnd" ? `${likelyMs ? "no time is sure" : "not known"}: ${UNKNOWN.noEnd}` : UNKNOWN[unknown];
  const hasTime = (atMs ?? likelyMs) !== undefined;
  return [
    likelyMs !== undefined && `likely ${when(likelyMs)}, going by past run times`,
    atMs === undefined ? noTime : `${when(atMs)}, if the work ahead of it runs to its time limits`,
    isReserved && "the room is reserved for it",
    hasTime && isRough && "this is rough, from the amount of work ahead",
    hasTime && nowMs - madeAtMs >= RECENT_MS && `worked out ${roughDuration(nowMs - madeAtMs)} ago`,
  ]
    .filter(Boolean)
    .join("; ");
}
