import { MusterError, noSuch } from "../../model/errors.ts";
import { list, quote } from "../../model/wording.ts";
import type { Committer } from "../../store/committer.ts";
import type { Catalog } from "./catalog.ts";
import type { Operation } from "./connection.ts";
import type { LiveCluster } from "./live-cluster.ts";
import type { KnownNode } from "./nodes.ts";

/** Every cluster, and the way to have an operation run on one. */
export class Clusters {
  readonly byName = new Map<string, LiveCluster>();
  #unstoredReleases = 0;

  constructor(
    private readonly committer: Committer,
    readonly catalog: Catalog,
  ) {}

  get(name: string | undefined): LiveCluster | undefined {
    return this.byName.get(name ?? "");
  }

  /** Returns the clusters in order of name. */
  all(): LiveCluster[] {
    return [...this.byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  require(name: string): LiveCluster {
    const cluster = this.get(name);
    if (cluster) return cluster;
    throw noSuch("cluster", name, this.catalog.clusters.keys());
  }

  /** The reference is `NAME`, or `CLUSTER/NAME` where several clusters have a node of that name. */
  requireNode(reference: string): { cluster: LiveCluster; node: KnownNode } {
    const all = this.all();
    const found = all.flatMap((cluster) => {
      const name = reference.startsWith(`${cluster.name}/`) ? reference.slice(cluster.name.length + 1) : reference;
      const node = cluster.nodes.known.get(name);
      return node ? [{ cluster, node }] : [];
    });
    const named = all.filter(({ name }) => reference.startsWith(`${name}/`));
    const names = (): string[] => (named[0] ? named : all).flatMap(({ nodes }) => [...nodes.known.keys()]);
    if (!found[0]) throw noSuch("node", reference, names());
    if (!found[1]) return found[0];
    const choices = found.map(({ cluster }) => `${cluster.name}/${reference}`);
    throw new MusterError("Conflict", `several clusters have a node ${quote(reference)}; write ${list(choices, "or")}`);
  }

  /** Runs the operation once all that has changed so far is stored. With no connection it is dropped. */
  afterCommit(cluster: string | undefined, operation: Operation, id: string): void {
    this.committer.afterCommit(() => this.get(cluster)?.connection?.enqueue(operation, id));
  }

  /** Runs an operation that need not wait for a commit, since after a crash the cluster says what became of it. */
  atOnce(cluster: string | undefined, operation: Operation, id: string): void {
    if (this.#unstoredReleases > 0) this.afterCommit(cluster, operation, id);
    else this.get(cluster)?.connection?.enqueue(operation, id);
  }

  /** Resources were freed that no cluster would report as free, so `atOnce` waits until that is stored. */
  noteUnstoredRelease(): void {
    this.#unstoredReleases++;
    this.committer.afterCommit(() => this.#unstoredReleases--);
  }
}
