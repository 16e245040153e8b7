import type { StorageOffer } from "../../model/storage.ts";
import type { Kernel } from "../kernel/index.ts";

/** One cluster's free volumes and room for new ones. They are not stored: the cluster is asked again. */
export class StorageOffers {
  readonly #ids = new Set<string>();

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler">,
    private readonly cluster: string,
  ) {}

  /** Adds or replaces an offer, or withdraws it. */
  set(id: string, offer: StorageOffer | undefined): void {
    this.#ids[offer ? "add" : "delete"](id);
    this.deps.scheduler.setStorage(this.cluster, id, offer);
    this.deps.committer.wake();
  }

  clear(): void {
    for (const id of this.#ids) this.set(id, undefined);
  }
}
