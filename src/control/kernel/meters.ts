import type { Store } from "../../store/store.ts";

/** Receives measurements. Its methods are called in the middle of a change, and so must be quick. */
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

export function meterCommits(store: Store, meters: Meters | undefined): Pick<Store, "compile" | "prepare"> {
  if (!meters) return store;
  return {
    compile: (changes) => store.compile(changes),
    prepare(changes, clock) {
      const write = store.prepare(changes, clock);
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
