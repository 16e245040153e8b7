import { isDeepStrictEqual } from "node:util";
import { lineage, parentOf } from "../../model/queue-path.ts";
import type { QueueSpec } from "../../model/schemas/queue.ts";
import { INHERITED, policyOf, rootPolicyOf } from "../../scheduler/policy.ts";
import type { QueueRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Jobs } from "./jobs.ts";
import type { LiveJob } from "./live-job.ts";

/** Keeps the catalog, the scheduler and the store in step about queues. */
export class Queues {
  /** For each draining queue, a job that keeps it, so that not every end costs a search. */
  readonly #keptBy = new WeakMap<QueueRecord, LiveJob>();

  constructor(
    private readonly deps: Pick<Kernel, "clock" | "committer" | "scheduler"> & {
      readonly jobs: Jobs;
      readonly catalog: Catalog;
    },
    private readonly records: Map<string, QueueRecord>,
  ) {}

  /** The queue, if it exists, and those under it. */
  subtree(name: string): QueueRecord[] {
    return [...this.records.values()].filter((record) => record.name === name || record.name.startsWith(`${name}.`));
  }

  adopt(record: QueueRecord): void {
    const old = this.records.get(record.name)?.spec;
    this.records.set(record.name, record);
    const differs = (field: keyof QueueSpec): boolean => !isDeepStrictEqual(old?.[field], record.spec[field]);
    if (differs("allQueues")) this.deps.scheduler.setQueue(rootPolicyOf(record.spec.allQueues));
    const passesOn = INHERITED.some(differs);
    for (const { name } of passesOn ? this.subtree(record.name) : [record]) {
      this.deps.scheduler.setQueue(policyOf(name, (each) => this.records.get(each)?.spec));
    }
  }

  put(record: QueueRecord): void {
    const { name, draining } = record;
    const { committer } = this.deps;
    const event = this.records.has(name) ? "Updated" : "Created";
    committer.record({ kind: "Queue", name, event, state: draining ? "Draining" : undefined });
    committer.changes.queues.set(name, record);
    this.adopt(record);
  }

  /**
   * Makes, or brings up to date, the wanted queues that have got a job, and forgets the others. A call that places work
   * begins with this, so that it sees nothing of what a refused call wanted.
   */
  provide(wanted: Map<string, QueueSpec>): void {
    const { jobs, clock, catalog } = this.deps;
    const used = [...wanted.keys()].filter((name) => jobs.countIn(name) > 0);
    for (const name of new Set(used.flatMap((each) => lineage(each).reverse()))) {
      const [spec, old] = [wanted.get(name), this.records.get(name)];
      if (!spec || (old && !old.isMadeByRule)) continue;
      const madeFor = old?.madeFor ?? catalog.wantedFor.get(name);
      this.put({ name, spec, createdAtMs: old?.createdAtMs ?? clock.now(), isMadeByRule: true, madeFor });
    }
    wanted.clear();
    catalog.wantedFor.clear();
  }

  /** Runs `work` while the scheduler knows of the wanted queues, none of which is made. */
  tryWith<Result>(wanted: ReadonlyMap<string, QueueSpec>, work: () => Result): Result {
    const { scheduler } = this.deps;
    const missing = [...wanted.keys()].filter((name) => !this.records.has(name)).sort();
    const specOf = (name: string): QueueSpec | undefined => this.records.get(name)?.spec ?? wanted.get(name);
    for (const name of missing) scheduler.setQueue(policyOf(name, specOf));
    try {
      return work();
    } finally {
      for (const name of missing.reverse()) scheduler.removeQueue(name);
    }
  }

  /** The objects that declared these queues are gone. The queues drain, and until they have gone anyone may declare them again. */
  disown(records: readonly QueueRecord[]): void {
    for (const { owner: _, source: __, spec, ...record } of records) {
      // Its aliases are free at once: a queue that has only moved in the tree needs them.
      this.put({ ...record, spec: { ...spec, aliases: undefined }, draining: true });
    }
    for (const { name } of records) this.removeDrained(name);
    if (records.length > 0) this.deps.jobs.touchAll();
  }

  /** Removes the queue if it is draining and empty, and then likewise those above it. */
  removeDrained(queue: string): void {
    const { committer, scheduler, jobs } = this.deps;
    for (const name of lineage(queue)) {
      const record = this.records.get(name);
      if (!record?.draining || this.#hasWork(record)) return;
      if ([...this.records.keys()].some((other) => parentOf(other) === name)) return;
      this.records.delete(name);
      scheduler.removeQueue(name);
      if (record.spec.allQueues) scheduler.setQueue(rootPolicyOf());
      committer.changes.queues.set(name, undefined);
      committer.record({ kind: "Queue", name, event: "Deleted" });
      // The pods that waited for the queue now wait for another reason.
      if (jobs.countIn(name) > 0) jobs.touchAll();
    }
  }

  #hasWork(queue: QueueRecord): boolean {
    const { jobs } = this.deps;
    if (jobs.countIn(queue.name) === 0) return false;
    const keeps = (job: LiveJob): boolean => job.record.queue === queue.name && isTakenIn(job);
    const known = this.#keptBy.get(queue);
    const job = known && keeps(known) ? known : [...jobs.all()].findLast(keeps);
    if (job) this.#keptBy.set(queue, job);
    return job !== undefined;
  }
}

/** Whether the job counts as its queue's work. */
export function isTakenIn(job: LiveJob): boolean {
  return job.record.finishedAtMs === undefined && !job.workload.isOutsideQueue?.(job);
}
