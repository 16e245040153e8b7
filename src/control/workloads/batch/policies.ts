import type { Policy } from "../../../model/schemas/job-policy.ts";
import type { LiveTask } from "../../jobs/index.ts";

/** These ends are no fault of the task's, and so spend no retry. */
export const INTERRUPTIONS = new Set(["Preempted", "Evicted", "Suspended", "Deferred"]);

/** The first of its group's policies that applies to a task that ends for this reason. */
export function policyFor({ job, group, record }: LiveTask, reason = record.reason ?? ""): Policy | undefined {
  if (reason === "Suspended" || reason === "Deferred") return undefined;
  const happened = ["Preempted", "Evicted", "Lost"].includes(reason) ? "evicted" : "failed";
  return job.group(group).policies?.find(({ event, exitCodes, action, retries = job.spec.retries }) => {
    if (event !== happened || (exitCodes && !exitCodes.includes(record.exitCode ?? 0))) return false;
    if (action === "restartTask") return INTERRUPTIONS.has(reason) || record.retriesSpent < retries;
    // Preemption is Muster's own doing, and never costs a job a task or its outcome.
    return reason !== "Preempted" || action === "restartGang";
  });
}
