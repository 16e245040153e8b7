import { lineage, parentOf } from "../model/queue-path.ts";
import { INHERITED, policyOf } from "../scheduler/policy.ts";
import type { QueueRecord } from "../store/records.ts";
import type { World } from "./world.ts";

/** Keeps the catalog, the scheduler and the store in step about queues. */
export class Queues {
  constructor(
    private readonly world: World,
    private readonly records: Map<string, QueueRecord>,
  ) {}

  /** The queue, if it exists, and those under it. */
  subtree(name: string): QueueRecord[] {
    return [...this.records.values()].filter((record) => record.name === name || record.name.startsWith(`${name}.`));
  }

  adopt(record: QueueRecord): void {
    const old = this.records.get(record.name)?.spec;
    this.records.set(record.name, record);
    const passesOn = INHERITED.some((field) => old?.[field] !== record.spec[field]);
    for (const { name } of passesOn ? this.subtree(record.name) : [record]) {
      this.world.scheduler.setQueue(policyOf(name, (each) => this.records.get(each)?.spec));
    }
  }

  put(record: QueueRecord): void {
    const { name, draining } = record;
    const { ledger } = this.world;
    const event = this.records.has(name) ? "Updated" : "Created";
    ledger.record({ kind: "Queue", name, event, state: draining ? "Draining" : undefined });
    ledger.changes.queues.set(name, record);
    this.adopt(record);
  }

  /** Removes the queue if it is draining and empty, and then likewise those above it. */
  removeDrained(queue: string): void {
    const { ledger, scheduler, jobs } = this.world;
    for (const name of lineage(queue)) {
      if (!this.records.get(name)?.draining || jobs.countIn(name) > 0) return;
      if ([...this.records.keys()].some((other) => parentOf(other) === name)) return;
      this.records.delete(name);
      scheduler.removeQueue(name);
      ledger.changes.queues.set(name, undefined);
      ledger.record({ kind: "Queue", name, event: "Deleted" });
    }
  }
}
