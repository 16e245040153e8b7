import type { ForeignWork } from "../../executors/pods.ts";
import type { ForeignAllocation } from "../../scheduler/types.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Connection, Operation } from "./connection.ts";

/** The resources that what is not Muster's takes on one cluster's nodes, by its id. It also has such work give way. */
export class ForeignAllocations implements Operation {
  readonly workers = 16;
  readonly #known = new Map<string, ForeignAllocation>();
  readonly #ids = new WeakMap<ForeignAllocation, string>();
  /** What to tell the work that must give way, until it has been told. */
  readonly #displaced = new Map<string, string>();

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler">,
    private readonly cluster: string,
  ) {}

  set(id: string, { node, needs: shape, yields, endsAtMs }: ForeignWork): void {
    this.#release(id);
    const allocation = this.deps.scheduler.addForeign({ cluster: this.cluster, node, shape, yields, endsAtMs });
    this.#known.set(id, allocation);
    this.#ids.set(allocation, id);
    this.deps.committer.wake();
  }

  remove(id: string): void {
    this.#displaced.delete(id);
    if (this.#release(id)) this.deps.committer.wake();
  }

  clear(): void {
    for (const id of this.#known.keys()) this.remove(id);
  }

  displace(allocation: ForeignAllocation, message: string, connection: Connection | undefined): void {
    const id = this.#ids.get(allocation);
    if (id === undefined) return;
    this.#displaced.set(id, message);
    connection?.enqueue(this, id);
  }

  async run(id: string, { executor }: Connection): Promise<void> {
    const message = this.#displaced.get(id);
    if (message !== undefined) await executor.displace?.(id, message);
    this.#displaced.delete(id);
  }

  #release(id: string): boolean {
    const allocation = this.#known.get(id);
    if (allocation) this.deps.scheduler.removeForeign(allocation);
    return this.#known.delete(id);
  }
}
