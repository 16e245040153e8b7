// One party's side of an attempt: it waits in its queue, keeps a hold under a lease, and starts when told to. The
// host's own groups take the same steps as a member's.

import { formatDuration } from "../../../model/duration.ts";
import type { Order } from "../../../model/schemas/joint.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { PartRecord } from "../../../store/joint-records.ts";
import { type IsDue, stopTasks } from "../../jobs/index.ts";
import type { JointJob } from "./joint-job.ts";

export function firstPart(order: Order): PartRecord {
  return { attempt: 0, phase: "clearing", order, tasks: [] };
}

/** Brings the part up to the order's attempt, and gives back whatever belongs to an attempt that is over. */
export function followAttempt(job: JointJob, isDue: IsDue): void {
  const { record, part } = job;
  const { attempt, retriesSpent } = part.order;
  if (attempt > part.attempt) {
    job.update({ retriesSpent });
    job.updatePart({ attempt, phase: "clearing", cause: undefined, dueAtMs: undefined, claimed: undefined });
  }
  if (part.phase === "clearing" && job.state === "Accepted" && (job.isArray || job.tasks.size === 0)) {
    // A gang's task ids name the host's attempt, so none is ever used again.
    if (!job.isArray) job.update({ attempt });
    job.updatePart({ phase: "waiting", run: job.isArray ? undefined : part.order.run });
  }
  if (part.phase === "waiting" && (job.state === "Suspended" || job.state === "Resuming")) {
    if (job.isArray || record.lastAttempt < attempt) job.updatePart({ phase: "clearing" });
    else giveUp(job, record.reason);
  }
  const cause = whyOver(job, isDue);
  if (cause) giveUp(job, cause);
  if (part.phase === "started" && job.state === "Running" && job.isEmpty && !record.failure) {
    job.updatePart({ phase: "done", dueAtMs: undefined });
  }
  if (part.phase === "clearing" || part.phase === "over") stopAttempt(job);
}

export function giveUp(job: JointJob, cause = "Stopped"): void {
  job.updatePart({ phase: "over", cause, dueAtMs: undefined, claimed: undefined });
}

export function setRequesting(job: JointJob, isRequesting: boolean): void {
  const { part } = job;
  const wanted = isRequesting && part.phase === "waiting";
  if (wanted && job.isEmpty) hold(job);
  else if (wanted !== (part.askedAtMs !== undefined)) job.updatePart({ askedAtMs: wanted ? job.nowMs : undefined });
}

/** The part requests nothing of the scheduler until it is its turn. */
export function mayRequest({ part, state, spec }: JointJob): boolean {
  return spec.groups.length > 0 && (state !== "Accepted" || part.askedAtMs !== undefined);
}

/** Begins the hold, once the part's tasks are placed and prepared. A second call, after a restart, keeps the lease. */
export function hold(job: JointJob): void {
  const { phase, order } = job.part;
  if (phase !== "waiting") return;
  job.updatePart({ phase: "held", dueAtMs: job.nowMs + order.leaseMs });
  const message = `it holds its room for up to ${formatDuration(order.leaseMs)}, until every party does`;
  if (job.state === "Reserving") job.transition("UpdateReservation", { reason: "Holding", message });
}

/** Whether the order is to start, and the part still can. */
export function mayStart(job: JointJob): boolean {
  const { phase, order } = job.part;
  return phase === "held" && (order.step === "start" || order.step === "go") && job.accepts("Run");
}

export function markStarted(job: JointJob): void {
  job.updatePart({ phase: "started", dueAtMs: job.nowMs + job.part.order.confirmMs });
}

/** Records why the job waits, if that is news. */
export function noteWhyWaiting(job: JointJob, why: Reason): void {
  if (job.record.reason !== why.reason || job.record.message !== why.message) job.note("Waiting", why);
}

function whyOver(job: JointJob, isDue: IsDue): string | undefined {
  const { phase, order, dueAtMs = Number.POSITIVE_INFINITY } = job.part;
  const { state, reason = "Stopped", recoverTo } = job.record;
  const settled = state === "Recovering" ? recoverTo : state;
  switch (phase) {
    case "clearing":
    case "waiting":
      return order.step === "start" || order.step === "go" ? "NoHold" : undefined;
    case "held":
      if (settled !== (job.isEmpty ? "Accepted" : "Reserving")) return reason;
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

/** Stops the tasks of an attempt that is over. If the cluster cannot be reached, that waits until it can. */
function stopAttempt(job: JointJob): void {
  const hasLeftovers = job.state === "Accepted" && !job.isArray && job.tasks.size > 0;
  if (job.state !== "Reserving" && job.state !== "Running" && !hasLeftovers) return;
  const { cause = "Aborted" } = job.part;
  job.transition("Resume", { reason: cause, message: ENDINGS[cause] ?? "the parties try again together" });
  if (!job.isArray) stopTasks(job, "GangRestart");
  else for (const task of job.tasks) if (task.allocation) task.stop("Suspended");
}

const ENDINGS: Readonly<Record<string, string>> = {
  Lapsed: "its hold ran out before every party had room",
  Unconfirmed: "it did not hear in time that every party had started",
};
