import { Alarms } from "../../runtime/alarms.ts";
import type { UsageRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

const SHORTEST_GAP_MS = 1000;
const MS_PER_ENTRY = 5;
/** While tasks run, past usage is saved this often even if there is nothing else to store. */
const LONGEST_GAP_MS = 60_000;

/** Stores fair share's past usage, for restarts. It joins other commits, less often the larger it is. */
export class PastUsageSaver {
  readonly #alarm: Alarms<"save">;
  #nextMs = 0;

  constructor(private readonly deps: Pick<Kernel, "clock" | "committer" | "scheduler"> & { readonly jobs: Jobs }) {
    this.#alarm = new Alarms(deps.clock, () => this.save());
  }

  load({ atMs, entries }: UsageRecord, { queues }: Catalog): void {
    const known = entries.filter(({ queue }) => queues.has(queue));
    this.deps.scheduler.remember(known, this.deps.clock.now() - atMs);
  }

  saveIfDue(): void {
    if (!this.deps.committer.changes.isEmpty && this.deps.clock.now() >= this.#nextMs) this.save();
  }

  save(): void {
    const { scheduler, committer, clock, jobs } = this.deps;
    const [atMs, entries] = [clock.now(), scheduler.history()];
    this.#alarm.set("save", jobs.tasks.size > 0 ? atMs + LONGEST_GAP_MS : undefined);
    if (entries.length === 0) return;
    this.#nextMs = atMs + Math.max(SHORTEST_GAP_MS, entries.length * MS_PER_ENTRY);
    committer.changes.usage.splice(0, 1, { atMs, entries });
    committer.wake();
  }

  close(): void {
    this.#alarm.clear();
  }
}
