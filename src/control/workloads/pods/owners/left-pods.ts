import type { ObservedPod } from "../../../../executors/pods.ts";
import type { Catalog, LiveCluster } from "../../../clusters/index.ts";
import type { Kernel } from "../../../kernel/index.ts";
import { queueOfJob, whyKeptOut } from "../queue-choice.ts";

/**
 * The pods of objects that have ended or been stopped, which belong to no job. One on a node is a foreign allocation,
 * charged to its queue, and any other is never placed. They are seen anew if their object is set going again.
 */
export class LeftPods {
  readonly #pods = new Map<string, ObservedPod>();
  readonly #refunds = new Map<string, () => void>();

  constructor(
    private readonly deps: Pick<Kernel, "scheduler"> & { readonly catalog: Catalog },
    private readonly cluster: LiveCluster,
  ) {}

  keep(pod: ObservedPod): void {
    const { id, node, needs, owningJob } = pod;
    this.#pods.set(id, pod);
    if (node !== undefined) {
      this.#charge(pod, node);
      return this.cluster.foreign.set(id, { node, needs });
    }
    const message = `its ${owningJob.kind} has ended or been stopped`;
    this.cluster.executor?.showWaiting?.(id, { reason: "OwnerEnded", message, lacksNodes: false });
  }

  drop(id: string): void {
    if (!this.#pods.delete(id)) return;
    this.#refunds.get(id)?.();
    this.#refunds.delete(id);
    this.cluster.foreign.remove(id);
  }

  of(ownerId: string): ObservedPod[] {
    return [...this.#pods.values()].filter(({ owningJob }) => owningJob.ownerId === ownerId);
  }

  clear(): void {
    for (const id of this.#pods.keys()) this.drop(id);
  }

  /** Unless charged, a Ray cluster that outlives its job would have its GPUs for nothing. */
  #charge({ id, namespace, needs, owningJob }: ObservedPod, node: string): void {
    const { catalog, scheduler } = this.deps;
    const { person } = owningJob;
    const place = { namespace, cluster: this.cluster.name };
    const queue = queueOfJob(catalog, owningJob, place);
    if (this.#refunds.has(id) || !catalog.queues.has(queue) || whyKeptOut(catalog, queue, place, person)) return;
    const terms = { queue, user: person?.user ?? `namespace:${namespace}`, userGroups: person?.groups };
    this.#refunds.set(id, scheduler.charge(terms, { cluster: place.cluster, node, shape: needs }));
  }
}
