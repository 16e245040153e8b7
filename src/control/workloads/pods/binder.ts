import { messageOf } from "../../../model/errors.ts";
import type { Clusters, Connection, Operation } from "../../clusters/index.ts";
import { addedTolerations, type Jobs, type LiveTask, refOf } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import { markBound, markUnbound } from "./pod-task.ts";

/** Binds foreign pods to the nodes that they were allocated. */
export class Binder implements Operation {
  readonly workers = 128;

  constructor(private readonly deps: Pick<Kernel, "meters"> & { readonly jobs: Jobs; readonly clusters: Clusters }) {}

  bind({ record: { cluster, id } }: LiveTask): void {
    this.deps.clusters.atOnce(cluster, this, id);
  }

  async run(id: string, connection: Connection): Promise<void> {
    const task = this.deps.jobs.tasks.get(id);
    if (task?.state !== "Allocated") return;
    if (!task.node) return markUnbound(task);
    const askedAt = performance.now();
    try {
      await connection.executor.bind?.(refOf(task.record).id, task.record.node ?? "", addedTolerations(task));
    } catch (error) {
      if (!connection.isClosed) markUnbound(task, messageOf(error));
      return;
    }
    this.deps.meters?.bind(connection.cluster, performance.now() - askedAt);
    if (!connection.isClosed) markBound(task);
  }
}
