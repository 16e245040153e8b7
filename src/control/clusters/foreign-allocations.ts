import type { Needs } from "../../model/needs.ts";
import type { ForeignAllocation } from "../../scheduler/types.ts";
import type { Kernel } from "../kernel/index.ts";

/** The resources that pods which are not Muster's tasks take on one cluster's nodes, by the pod's id. */
export class ForeignAllocations {
  readonly #known = new Map<string, ForeignAllocation>();

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler">,
    private readonly cluster: string,
  ) {}

  set(id: string, node: string, shape: Needs): void {
    this.remove(id);
    this.#known.set(id, this.deps.scheduler.addForeign({ cluster: this.cluster, node, shape }));
    this.deps.committer.wake();
  }

  remove(id: string): void {
    const allocation = this.#known.get(id);
    if (!allocation) return;
    this.#known.delete(id);
    this.deps.scheduler.removeForeign(allocation);
    this.deps.committer.wake();
  }

  clear(): void {
    for (const id of this.#known.keys()) this.remove(id);
  }
}
