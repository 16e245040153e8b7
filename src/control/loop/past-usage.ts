import { Alarms } from "../../runtime/alarms.ts";
import { RUN_TIMES } from "../../store/run-times.ts";
import type { StoredState } from "../../store/store.ts";
import type { Catalog } from "../clusters/index.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

const SHORTEST_GAP_MS = 1000;
const MS_PER_ENTRY = 5;
/** While tasks run, past usage is saved this often even if there is nothing else to store. */
const LONGEST_GAP_MS = 60_000;

/** Stores fair share's past usage and learnt run times, for restarts. It joins other commits, less often the more it has. */
export class PastUsageSaver {
  readonly #alarm: Alarms<"save">;
  #nextMs = 0;

  constructor(private readonly deps: Pick<Kernel, "clock" | "committer" | "scheduler"> & { readonly jobs: Jobs }) {
    this.#alarm = new Alarms(deps.clock, () => this.save());
  }

  load({ usage, collections }: Pick<StoredState, "usage" | "collections">, { queues }: Catalog): void {
    const { scheduler, clock } = this.deps;
    for (const { atMs, entries } of usage) {
      const known = entries.filter(({ queue }) => queues.has(queue));
      scheduler.memory.remember(known, clock.now() - atMs);
    }
    for (const record of collections.all(RUN_TIMES).sort((a, b) => a.savedAtMs - b.savedAtMs))
      scheduler.memory.relearn(record);
  }

  saveIfDue(): void {
    const { committer, clock, scheduler } = this.deps;
    if (!committer.changes.isEmpty && clock.now() >= this.#nextMs) this.save();
    // After the last task has ended, there may be no other commit to join.
    else if (scheduler.memory.hasLearnt()) this.#alarm.set("save", this.#nextMs);
  }

  save(): void {
    const { scheduler, committer, clock, jobs } = this.deps;
    const [atMs, entries, learnt] = [clock.now(), scheduler.memory.history(), scheduler.memory.takeLearnt()];
    this.#alarm.set("save", jobs.tasks.size > 0 ? atMs + LONGEST_GAP_MS : undefined);
    if (entries.length + learnt.length === 0) return;
    const size = learnt.reduce((sum, { runs }) => sum + runs.length, entries.length);
    this.#nextMs = atMs + Math.max(SHORTEST_GAP_MS, size * MS_PER_ENTRY);
    for (const { user, runs } of learnt) {
      committer.changes.collections.set(RUN_TIMES, user, runs.length > 0 ? { user, runs, savedAtMs: atMs } : undefined);
    }
    committer.changes.usage.splice(0, 1, { atMs, entries });
    committer.wake();
  }

  close(): void {
    this.#alarm.clear();
  }
}
