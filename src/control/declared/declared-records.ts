import { MusterError } from "../../model/errors.ts";
import { DECLARED, type DeclaredRecord } from "../../store/declared.ts";
import type { Clusters } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { LiveSwarm } from "../workloads/swarm/index.ts";

/** What has been made for the objects of every cluster. Two Clusters that lead to one Kubernetes see the same UIDs. */
export class DeclaredRecords {
  readonly #records = new Map<string, DeclaredRecord>();
  /** The same records, keyed by `KIND/TARGET`. */
  readonly byTarget = new Map<string, DeclaredRecord>();

  constructor(
    private readonly deps: Pick<Kernel, "committer"> & { readonly clusters: Clusters },
    stored: readonly DeclaredRecord[],
  ) {
    for (const record of stored) this.#index(record.id, record);
  }

  get(id: string): DeclaredRecord | undefined {
    return this.#records.get(id);
  }

  on(cluster: string): DeclaredRecord[] {
    return [...this.#records.values()].filter((record) => record.cluster === cluster);
  }

  /** The object that declares the swarm, for as long as Muster has that object's cluster. */
  ownerOfSwarm(id: string): string | undefined {
    const record = this.byTarget.get(`Swarm/${id}`);
    return record && this.deps.clusters.get(record.cluster) ? record.title : undefined;
  }

  /** Refuses a change through the API to a declared swarm, since the object's next edit would undo it. */
  refuseIfOwned({ id, name }: LiveSwarm, verb: string): void {
    const owner = this.ownerOfSwarm(id);
    if (owner) throw new MusterError("Conflict", `swarm ${name} is owned by ${owner}; ${verb} that object instead`);
  }

  /** Stores the record, or deletes it if it is undefined. */
  set(id: string, record: DeclaredRecord | undefined): void {
    this.#index(id, record);
    this.deps.committer.changes.collections.set(DECLARED, id, record);
    this.deps.committer.wake();
  }

  #index(id: string, record: DeclaredRecord | undefined): void {
    const old = this.#records.get(id);
    const key = `${old?.kind}/${old?.target}`;
    if (this.byTarget.get(key) === old) this.byTarget.delete(key);
    if (!record) return void this.#records.delete(id);
    this.#records.set(id, record);
    this.byTarget.set(`${record.kind}/${record.target}`, record);
  }
}
