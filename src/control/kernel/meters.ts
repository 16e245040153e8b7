import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Store } from "../../store/store.ts";
import type { World } from "../world.ts";

/** Is told of things as they happen, in the middle of a change, and so must be quick. */
export interface Meters {
  pass(ms: number): void;
  commit(ms: number): void;
  commitFailed(): void;
  bind(cluster: string, ms: number): void;
  jobStarted(queue: string, waitedMs: number): void;
  jobEnded(queue: string, state: string): void;
  taskPreempted(queue: string): void;
  contactLost(cluster: string): void;
}

export function meterEvents({ ledger, jobs }: World, meters: Meters): void {
  const final = new Set<string | undefined>(jobLifecycle.final);
  const running = new Set<string>();
  ledger.onEvent(({ kind, name, job: id = "", event, state = "", reason, atMs }) => {
    if (kind === "Cluster") {
      if (state === "Running") running.add(name);
      else if (state !== "" && running.delete(name) && reason === "Unreachable") meters.contactLost(name);
      return;
    }
    const job = kind === "Job" || reason === "Preempted" ? jobs.get(id) : undefined;
    if (!job) return;
    const { queue, acceptedAtMs = atMs } = job.record;
    if (kind === "Task" && event === "Kill") meters.taskPreempted(queue);
    if (kind !== "Job" || job.definition.swarm) return;
    if (event === "Run") meters.jobStarted(queue, Math.max(atMs - acceptedAtMs, 0));
    else if (final.has(state)) meters.jobEnded(queue, state);
  });
}

export function meterCommits(store: Store, meters: Meters | undefined): Pick<Store, "prepare"> {
  if (!meters) return store;
  return {
    prepare(changes) {
      const write = store.prepare(changes);
      return () => {
        const startedAt = performance.now();
        return write().then(
          () => meters.commit(performance.now() - startedAt),
          (error: unknown) => {
            meters.commitFailed();
            throw error;
          },
        );
      };
    },
  };
}
