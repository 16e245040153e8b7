// One party's side of an attempt: it waits in its queue, holds room under a lease, and starts when told to. The host's
// own groups take the same steps as a member's.
import { formatDuration } from "../../../model/duration.ts";
import type { Order } from "../../../model/schemas/joint.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { PartRecord } from "../../../store/joint-records.ts";
import type { IsDue } from "../../jobs/deadlines.ts";
import type { LiveJob } from "../../jobs/live-job.ts";
import { accepts, moveJob, noteJob } from "../../jobs/moves.ts";
import { stopTask, stopTasks } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";

/** PyTorch's default, and the port of every gang on Kubernetes. */
const DEFAULT_PORT = 29500;

/** The port that every party's tasks are told, in place of the one that each party's cluster would choose. */
export function jointPort({ order }: PartRecord): number {
  return order.port ?? DEFAULT_PORT;
}

export function firstPart(order: Order): PartRecord {
  return { attempt: 0, phase: "clearing", order, tasks: [] };
}

export function partOf({ record }: LiveJob): PartRecord {
  if (!record.part) throw new Error(`${record.id} is not a joint job`);
  return record.part;
}

export function change(world: World, job: LiveJob, fields: Partial<PartRecord>): void {
  Object.assign(partOf(job), fields);
  world.jobs.save(job);
}

/** Nothing of it is left to run here. */
export function isEmpty(job: LiveJob): boolean {
  return job.tasks.size === 0 && job.allUnmade === 0;
}

/** Brings the part up to the order's attempt, and gives back whatever belongs to an attempt that is over. */
export function keepUp(world: World, job: LiveJob, isDue: IsDue): void {
  const { record } = job;
  const part = partOf(job);
  const { attempt, retriesSpent } = part.order;
  if (attempt > part.attempt) {
    record.retriesSpent = retriesSpent;
    change(world, job, { attempt, phase: "clearing", cause: undefined, dueAtMs: undefined, claimed: undefined });
  }
  if (part.phase === "clearing" && job.state === "Accepted" && (job.isArray || job.tasks.size === 0)) {
    // So a task's id names the attempt, and is never used again.
    if (!job.isArray) record.attempt = attempt;
    change(world, job, { phase: "waiting", run: job.isArray ? undefined : part.order.run });
  }
  if (part.phase === "waiting" && (job.state === "Suspended" || job.state === "Resuming")) {
    if (job.isArray || record.lastAttempt < attempt) change(world, job, { phase: "clearing" });
    else giveUp(world, job, record.reason);
  }
  const cause = whyOver(job, isDue);
  if (cause) giveUp(world, job, cause);
  if (part.phase === "started" && job.state === "Running" && isEmpty(job) && !record.failure) {
    change(world, job, { phase: "done", dueAtMs: undefined });
  }
  if (part.phase === "clearing" || part.phase === "over") letGo(world, job);
}

export function giveUp(world: World, job: LiveJob, cause = "Stopped"): void {
  change(world, job, { phase: "over", cause, dueAtMs: undefined, claimed: undefined });
}

export function setAsking(world: World, job: LiveJob, isAsking: boolean): void {
  const part = partOf(job);
  const wanted = isAsking && part.phase === "waiting";
  if (wanted && isEmpty(job)) hold(world, job);
  else if (wanted !== (part.askedAtMs !== undefined))
    change(world, job, { askedAtMs: wanted ? world.clock.now() : undefined });
}

/** It asks the scheduler for nothing until it is its turn. */
export function isHeldBack({ record: { part, state }, spec }: LiveJob): boolean {
  return part !== undefined && (spec.groups.length === 0 || (state === "Accepted" && part.askedAtMs === undefined));
}

/** Its room is taken and its tasks are ready. After a restart this comes again, and the lease stays as it was. */
export function hold(world: World, job: LiveJob): void {
  const { phase, order } = partOf(job);
  if (phase !== "waiting") return;
  change(world, job, { phase: "held", dueAtMs: world.clock.now() + order.leaseMs });
  const message = `it holds its room for up to ${formatDuration(order.leaseMs)}, until every party does`;
  if (job.state === "Reserving") moveJob(world, job, "UpdateReservation", { reason: "Holding", message });
}

/** Whether the order is to start, and the part still can. */
export function mayStart(job: LiveJob): boolean {
  const { phase, order } = partOf(job);
  return phase === "held" && (order.step === "start" || order.step === "go") && accepts(job, "Run");
}

export function markStarted(world: World, job: LiveJob): void {
  change(world, job, { phase: "started", dueAtMs: world.clock.now() + partOf(job).order.confirmMs });
}

/** Records why the job waits, if that is news. */
export function narrate(world: World, job: LiveJob, why: Reason): void {
  if (job.record.reason !== why.reason || job.record.message !== why.message) noteJob(world, job, "Waiting", why);
}

function whyOver(job: LiveJob, isDue: IsDue): string | undefined {
  const { phase, order, dueAtMs = Number.POSITIVE_INFINITY } = partOf(job);
  const { state, reason = "Stopped", recoverTo } = job.record;
  const settled = state === "Recovering" ? recoverTo : state;
  switch (phase) {
    case "clearing":
    case "waiting":
      return order.step === "start" || order.step === "go" ? "NoHold" : undefined;
    case "held":
      if (settled !== (isEmpty(job) ? "Accepted" : "Reserving")) return reason;
      return isDue(dueAtMs) ? "Lapsed" : undefined;
    case "started":
      if (settled !== "Running") return reason;
      return order.step !== "go" && isDue(dueAtMs) ? "Unconfirmed" : undefined;
    case "done":
      return settled === "Running" ? undefined : reason;
    case "over":
      return undefined;
  }
}

/** On a cluster that cannot be reached this waits, and is done once it can. */
function letGo(world: World, job: LiveJob): void {
  const hasLeftovers = job.state === "Accepted" && !job.isArray && job.tasks.size > 0;
  if (job.state !== "Reserving" && job.state !== "Running" && !hasLeftovers) return;
  const { cause = "Aborted" } = partOf(job);
  moveJob(world, job, "Resume", { reason: cause, message: ENDINGS[cause] ?? "the parties try again together" });
  if (!job.isArray) stopTasks(world, job, "GangRestart");
  else for (const task of job.tasks) if (task.hold) stopTask(world, task, "Suspended");
}

const ENDINGS: Readonly<Record<string, string>> = {
  Lapsed: "its hold ran out before every party had room",
  Unconfirmed: "it did not hear in time that every party had started",
};
