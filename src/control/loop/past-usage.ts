import { Alarms } from "../../runtime/alarms.ts";
import type { UsageRecord } from "../../store/records.ts";
import type { World } from "../world.ts";

const SHORTEST_GAP_MS = 1000;
const MS_PER_ENTRY = 5;
/** With nothing else to store, while tasks run. */
const LONGEST_GAP_MS = 60_000;

/** Keeps fair share's memory across restarts. It rides along with other commits, less often the larger it is. */
export class PastUsage {
  readonly #alarm: Alarms<"save">;
  #nextMs = 0;

  constructor(private readonly world: World) {
    this.#alarm = new Alarms(world.clock, () => this.save());
  }

  restore({ atMs, entries }: UsageRecord): void {
    const { scheduler, clusters, clock } = this.world;
    scheduler.remember(
      entries.filter(({ queue }) => clusters.catalog.queues.has(queue)),
      clock.now() - atMs,
    );
  }

  saveIfDue(): void {
    if (!this.world.ledger.changes.isEmpty && this.world.clock.now() >= this.#nextMs) this.save();
  }

  save(): void {
    const { scheduler, ledger, clock, jobs } = this.world;
    const [atMs, entries] = [clock.now(), scheduler.history()];
    this.#alarm.set("save", jobs.tasks.size > 0 ? atMs + LONGEST_GAP_MS : undefined);
    if (entries.length === 0) return;
    this.#nextMs = atMs + Math.max(SHORTEST_GAP_MS, entries.length * MS_PER_ENTRY);
    ledger.changes.usage.splice(0, 1, { atMs, entries });
    ledger.wake();
  }

  close(): void {
    this.#alarm.clear();
  }
}
