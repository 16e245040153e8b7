import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Committer } from "../../store/committer.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Meters } from "../kernel/index.ts";

/** Counts starts, ends, preemptions and lost clusters from the events that record them. */
export function meterEvents(committer: Committer, jobs: Jobs, meters: Meters): void {
  const final = new Set<string | undefined>(jobLifecycle.final);
  const running = new Set<string>();
  committer.onEvent(({ kind, name, job: id = "", event, state = "", reason, atMs }) => {
    if (kind === "Cluster") {
      if (state === "Running") running.add(name);
      else if (state !== "" && running.delete(name) && reason === "Unreachable") meters.contactLost(name);
      return;
    }
    const job = kind === "Job" || reason === "Preempted" ? jobs.get(id) : undefined;
    if (!job) return;
    const { queue, acceptedAtMs = atMs } = job.record;
    if (kind === "Task" && event === "Kill") meters.taskPreempted(queue);
    if (kind !== "Job" || !job.isListed) return;
    if (event === "Run") meters.jobStarted(queue, Math.max(atMs - acceptedAtMs, 0));
    else if (final.has(state)) meters.jobEnded(queue, state);
  });
}
