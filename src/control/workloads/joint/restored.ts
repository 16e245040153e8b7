// What a restore means for a joint job, beyond what it means for any batch job.

import { RESTORED } from "../../restore/index.ts";
import { adoptJob, stepRestored } from "../batch/index.ts";
import { callOff } from "./attempts.ts";
import type { JointJob } from "./joint-job.ts";

export function stepRestoredHost(job: JointJob): void {
  if (!runsOnlyAtMembers(job)) return stepRestored(job);
  const message = `no party has said since the restore that it still runs; to start it over: muster resume ${job.id}`;
  if (job.record.reason !== RESTORED) job.note("Waiting", { reason: RESTORED, message });
}

/** Lets a restored job go on, since a member has said that it runs the attempt on record. */
export function adoptFromMember(job: JointJob, party: string): void {
  if (runsOnlyAtMembers(job)) adoptJob(job, `at ${party}`);
}

export function restartAfterRestore(job: JointJob): void {
  if (job.record.joint) {
    callOff(job, "the database was restored");
    job.updateHost({ attempt: Math.max(job.host.attempt, job.record.attemptFloor ?? 0) });
  }
  // The attempts of a joint gang are numbered by its host.
  if (!job.isArray) job.update({ attemptFloor: undefined });
}

function runsOnlyAtMembers(job: JointJob): boolean {
  return job.record.restored === "held" && job.state === "Running" && job.isEmpty;
}
