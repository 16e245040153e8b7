import { messageOf } from "../../../model/errors.ts";
import type { Allocation } from "../../../scheduler/types.ts";
import type { Clusters, Connection, Operation } from "../../clusters/index.ts";
import { addedTolerations, type Jobs, type LiveTask, refOf } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import { markBound, markUnbound } from "./pod-task.ts";

/** Binds foreign pods to the nodes that they were allocated. */
export class Binder implements Operation {
  readonly workers = 128;
  /** The allocations whose pods wait for volumes or devices, their own or those of the pods placed with them. */
  readonly #securing = new WeakSet<Allocation>();

  constructor(private readonly deps: Pick<Kernel, "meters"> & { readonly jobs: Jobs; readonly clusters: Clusters }) {}

  /** Binds the pods of one step, once every one of them has its volumes and devices. */
  bind(tasks: readonly LiveTask[]): void {
    const connection = tasks[0]?.cluster?.connection;
    const placed = tasks.flatMap((task) => (task.allocation ? { task, allocation: task.allocation } : []));
    const pending = connection?.executor.secure?.(
      placed.map(({ task, allocation: { node, devices, volumes } }) => ({
        id: refOf(task.record).id,
        node,
        devices,
        storage: volumes,
      })),
    );
    if (!connection || !pending) return this.#enqueue(tasks);
    const { message } = pending;
    for (const { task, allocation } of placed) {
      this.#securing.add(allocation);
      if (message) task.update({ reason: "VolumeNotReady", message });
    }
    if (message) tasks[0]?.job.update({ reason: "VolumeNotReady", message });
    const finish = (cause?: string): void => {
      if (connection.isClosed) return;
      for (const { allocation } of placed) this.#securing.delete(allocation);
      const left = placed.filter(
        ({ task, allocation }) => task.state === "Allocated" && task.record.node === allocation.node,
      );
      if (cause === undefined && left.length === placed.length) return this.#enqueue(tasks);
      for (const { task } of placed) connection.executor.abandon?.(refOf(task.record).id);
      for (const { task } of left) markUnbound(task, cause);
    };
    pending.outcome.then(
      () => finish(),
      (error) => finish(messageOf(error)),
    );
  }

  async run(id: string, connection: Connection): Promise<void> {
    const task = this.deps.jobs.tasks.get(id);
    if (task?.state !== "Allocated" || (task.allocation && this.#securing.has(task.allocation))) return;
    const podId = refOf(task.record).id;
    if (!task.node) {
      connection.executor.abandon?.(podId);
      return markUnbound(task);
    }
    const askedAt = performance.now();
    try {
      await connection.executor.bind?.(podId, task.record.node ?? "", addedTolerations(task));
    } catch (error) {
      if (!connection.isClosed) markUnbound(task, messageOf(error));
      return;
    }
    this.deps.meters?.bind(connection.cluster, performance.now() - askedAt);
    if (!connection.isClosed) markBound(task);
  }

  #enqueue(tasks: readonly LiveTask[]): void {
    for (const { record } of tasks) this.deps.clusters.atOnce(record.cluster, this, record.id);
  }
}
