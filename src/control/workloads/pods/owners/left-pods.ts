import type { ObservedPod } from "../../../../executors/pods.ts";
import { whyNotAdmitted } from "../../../jobs/queues.ts";
import type { World } from "../../../world.ts";
import { queueFor } from "../queue-choice.ts";

/**
 * The pods of objects that have ended or been stopped. They are no job's: one that has a node takes its room and is charged to its queue, and
 * one that has none is never given one. They are seen again if their object is set going again.
 */
export class LeftPods {
  readonly #pods = new Map<string, ObservedPod>();
  readonly #refunds = new Map<string, () => void>();

  constructor(
    private readonly world: World,
    private readonly cluster: string,
  ) {}

  keep(pod: ObservedPod): void {
    const { id, node, needs, workload } = pod;
    const link = this.world.clusters.link(this.cluster);
    this.#pods.set(id, pod);
    if (node !== undefined) {
      this.#charge(pod);
      return link?.occupants.set(id, node, needs);
    }
    const message = `its ${workload.kind} has ended or been stopped`;
    link?.executor?.showWaiting?.(id, { reason: "OwnerEnded", message, lacksNodes: false });
  }

  drop(id: string): void {
    if (!this.#pods.delete(id)) return;
    this.#refunds.get(id)?.();
    this.#refunds.delete(id);
    this.world.clusters.link(this.cluster)?.occupants.remove(id);
  }

  of(ownerId: string): ObservedPod[] {
    return [...this.#pods.values()].filter(({ workload }) => workload.ownerId === ownerId);
  }

  clear(): void {
    for (const id of this.#pods.keys()) this.drop(id);
  }

  /** Or a Ray cluster that outlives its job would have its GPUs for nothing. */
  #charge({ id, namespace, needs, workload }: ObservedPod): void {
    const { world, cluster } = this;
    const { catalog } = world.clusters;
    const queue = queueFor(world, workload.queue, { namespace, cluster });
    if (this.#refunds.has(id) || !catalog.queues.has(queue) || whyNotAdmitted(catalog, queue, namespace)) return;
    this.#refunds.set(id, world.scheduler.charge({ queue, user: `namespace:${namespace}` }, needs.resources));
  }
}
