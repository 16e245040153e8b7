import type { AllocatedLaunch } from "../../executors/pods.ts";
import type { Caller } from "../../model/schemas/job.ts";
import { decryptCaller, type StoredCaller } from "../../store/callers.ts";
import type { Clusters, Connection, Operation } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { launchOf } from "./launch.ts";
import type { LiveTask } from "./live-job.ts";
import { refOf } from "./live-task.ts";
import { sendWarning } from "./time-limit.ts";

const STRAY_GRACE_MS = 30_000;

/** Has executors start, warn and stop tasks, once the state that calls for it is stored. */
export class Dispatcher implements Operation {
  readonly workers = 128;

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "keyring" | "meters"> & { readonly clusters: Clusters },
    private readonly tasks: ReadonlyMap<string, LiveTask>,
  ) {}

  dispatch({ record: { cluster, id } }: LiveTask): void {
    this.deps.clusters.afterCommit(cluster, this, id);
  }

  /** A task runs that was given up by force, or whose end was reported before its start. */
  stopStray(connection: Connection | undefined, id: string): void {
    if (!connection) return;
    connection.strays.add(id);
    this.deps.committer.afterCommit(() => connection.enqueue(this, id));
  }

  /** Once the task's end is stored, its executor need not remember it. */
  forget(connection: Connection, id: string): void {
    connection.strays.delete(id);
    this.deps.committer.afterCommit(() => {
      try {
        if (!connection.isClosed) connection.executor.forget?.(id);
      } catch (error) {
        connection.warn(id, error);
      }
    });
  }

  isStoredOn({ cluster }: Connection, { record, lastEventId }: LiveTask): boolean {
    return record.cluster === cluster && lastEventId <= this.deps.committer.storedEventId;
  }

  /** What an executor needs to run tasks that have a node, or stand by on one. */
  launchesOf(tasks: readonly LiveTask[]): AllocatedLaunch[] {
    const decrypted = new Map<StoredCaller, Caller>();
    return tasks.map((task) => this.#launchOf(task, decrypted));
  }

  async run(id: string, connection: Connection): Promise<void> {
    const { executor, cluster, strays, preparing } = connection;
    if (strays.has(id)) return executor.stop({ id, jobId: id.slice(0, id.indexOf("-")) }, STRAY_GRACE_MS);
    const task = this.tasks.get(id);
    // In each of these cases the id comes again: after the commit, or after preparing.
    if (!task || !this.isStoredOn(connection, task) || preparing.has(task.job.id)) return;
    const { state, startedAtMs, pod, node, reason, message = "" } = task.record;
    if (pod && reason === "Preempted") await executor.showPreempted?.(pod.id, message);
    if (state === "Killing" && task.job.workload.defersStops?.(task.job)) return;
    const isToStop = state === "Killing" || task.record.commandExitCode !== undefined;
    if (isToStop) return executor.stop(refOf(task.record), task.job.gracePeriodMs);
    if (task.record.warning) return sendWarning(task, executor);
    if (state !== "Bound" || startedAtMs !== undefined || pod) return;
    if (!task.node) return task.stop("Evicted", `its node, ${node}, is gone`);
    const askedAt = performance.now();
    await executor.start(this.#launchOf(task));
    this.deps.meters?.bind(cluster, performance.now() - askedAt);
  }

  failed(id: string, message: string): void {
    const task = this.tasks.get(id);
    if (task?.state === "Bound" && !task.record.warning) task.update({ reason: "NotStarted", message });
  }

  #launchOf(task: LiveTask, decrypted = new Map<StoredCaller, Caller>()): AllocatedLaunch {
    const { job, record } = task;
    const stored = job.workload.callerOf?.(task) ?? job.definition.caller;
    const cluster = record.cluster ?? "";
    if (stored && !decrypted.has(stored) && this.deps.clusters.catalog.capabilities(cluster).includes("processes"))
      decrypted.set(stored, decryptCaller(this.deps.keyring, stored));
    const launch = launchOf(task, stored && decrypted.get(stored));
    return job.workload.launch?.(task, launch) ?? launch;
  }
}
