import { lineage, parentOf } from "../../model/queue-path.ts";
import { list } from "../../model/wording.ts";
import { INHERITED, policyOf } from "../../scheduler/policy.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { QueueRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/catalog.ts";
import type { World } from "../world.ts";
import type { LiveJob } from "./live-job.ts";

/** Keeps the catalog, the scheduler and the store in step about queues. */
export class Queues {
  /** For each draining queue, a job that keeps it, so that not every end costs a search. */
  readonly #keptBy = new WeakMap<QueueRecord, LiveJob>();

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

  /** Their objects are gone. They drain, and until they have gone anyone may declare them again. */
  disown(records: readonly QueueRecord[]): void {
    for (const { owner: _, source: __, spec, ...record } of records) {
      // Its aliases are free at once: a queue that has only moved in the tree needs them.
      this.put({ ...record, spec: { ...spec, aliases: undefined }, draining: true });
    }
    for (const { name } of records) this.removeDrained(name);
    if (records.length > 0) this.world.jobs.touchAll();
  }

  /** Removes the queue if it is draining and empty, and then likewise those above it. */
  removeDrained(queue: string): void {
    const { ledger, scheduler, jobs } = this.world;
    for (const name of lineage(queue)) {
      const record = this.records.get(name);
      if (!record?.draining || this.#hasWork(record)) return;
      if ([...this.records.keys()].some((other) => parentOf(other) === name)) return;
      this.records.delete(name);
      scheduler.removeQueue(name);
      ledger.changes.queues.set(name, undefined);
      ledger.record({ kind: "Queue", name, event: "Deleted" });
      // The pods that waited for it now wait for another reason.
      if (jobs.countIn(name) > 0) jobs.touchAll();
    }
  }

  #hasWork(queue: QueueRecord): boolean {
    const { jobs } = this.world;
    if (jobs.countIn(queue.name) === 0) return false;
    const keeps = (job: LiveJob): boolean => job.record.queue === queue.name && isTakenIn(job);
    const known = this.#keptBy.get(queue);
    const job = known && keeps(known) ? known : [...jobs.all()].findLast(keeps);
    if (job) this.#keptBy.set(queue, job);
    return job !== undefined;
  }
}

/** Pods may name a queue that will not take them, and wait outside it for ever. They are none of its work. */
export function isTakenIn({ record, definition, tasks }: LiveJob): boolean {
  if (record.finishedAtMs !== undefined) return false;
  const wasSubmitted = !definition.source || definition.spec.object !== undefined;
  if (wasSubmitted || (record.state !== "New" && record.state !== "Submitted")) return true;
  return [...tasks].some(({ hold }) => hold);
}

/** Why the pods and objects of a namespace may not use a queue. */
export function whyNotAdmitted({ queues }: Catalog, queue: string, namespace: string): Reason | undefined {
  const admitted = lineage(queue)
    .map((name) => queues.get(name)?.spec.access?.namespaces)
    .find((namespaces) => namespaces !== undefined);
  if (!admitted || admitted.includes(namespace)) return undefined;
  const others = admitted.length > 0 ? `only ${list(admitted)}` : "or any other";
  return { reason: "QueuePolicy", message: `queue ${queue} does not admit namespace ${namespace}, ${others}` };
}
