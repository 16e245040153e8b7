import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { hasStatus, type KubeObject, namespacedKind } from "../../kube/index.ts";
import { messageOf } from "../../model/errors.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import type { ExecutorContext } from "../contract.ts";
import type { ApiConnection } from "./api-connection.ts";

interface Lease extends KubeObject {
  readonly spec?: { holderIdentity?: string | null; leaseDurationSeconds?: number; renewTime?: string };
}

export const LEASES = namespacedKind<Lease>("coordination.k8s.io/v1", "Lease", "leases");

const DURATION_MS = 15_000;
/**
 * A renewal is trusted for less than the Lease's duration, which leaves time for a bind that has just been sent to
 * arrive.
 */
const TRUSTED_MS = 12_000;
const RENEW_MS = 2000;
const POLL_MS = 500;
const HOST = "muster.dev/host";
/**
 * This annotation names the installation and the Cluster that held the Lease last. It stays when the Lease is released.
 */
const CLUSTER = "muster.dev/cluster";
/**
 * Identifies this process, since a database and its restored copy have the same installation and may have the same
 * epoch.
 */
const PROCESS = randomUUID().slice(0, 8);

/**
 * A Lease for each scheduler name, so that only one Cluster of one Muster takes the pods that name it. Of a Muster's
 * Clusters, the one that had it keeps it through restarts and outages, since the jobs that run there are that one's.
 */
export class Leases {
  static readonly #holders = new Set<Leases>();
  readonly #held = new Map<string, Lease>();
  readonly #installationPrefix: string;
  readonly #epoch: number;
  readonly #identity: string;
  readonly #cluster: string;
  readonly #isDisconnected: ExecutorContext["isDisconnected"];
  #trustedUntil = Number.POSITIVE_INFINITY;
  #renewing: Promise<void> | undefined;

  constructor(
    private readonly connection: ApiConnection,
    { installation, epoch = 0, cluster, isDisconnected }: ExecutorContext,
  ) {
    this.#installationPrefix = `${installation}/`;
    this.#epoch = epoch;
    this.#identity = `${this.#installationPrefix}${epoch}/${PROCESS}`;
    this.#cluster = cluster;
    this.#isDisconnected = isDisconnected;
  }

  /**
   * Takes every Lease. It throws if another Cluster or another live Muster has one, and waits for a dead Muster's to
   * expire.
   */
  async acquire(): Promise<void> {
    const { schedulerNames } = this.connection.options;
    Leases.#holders.add(this);
    // The Leases are taken in one order, so that two Musters with the same names cannot hold half each.
    for (const name of new Set(schedulerNames.toSorted())) {
      await this.#take(name).catch((error: unknown) => {
        throw hasStatus(error, 403) ? new Error(this.#forbidden(name)) : error;
      });
    }
    await this.#renew();
    this.#renewing = this.#keepRenewing();
  }

  /** Throws, and ends the connection, unless no other Muster can have taken over. */
  check(): void {
    if (performance.now() < this.#trustedUntil) return;
    const message = "its Lease could not be renewed in time";
    this.connection.report({ type: "unreachable", message });
    throw new Error(message);
  }

  /** Releases the Leases once the connection's signal has aborted. If that fails, the next holder only waits longer. */
  async release(): Promise<void> {
    await this.#renewing;
    Leases.#holders.delete(this);
    const giveUp = async ({ metadata }: Lease): Promise<void> => {
      const { client } = this.connection;
      const lease = await client.get(LEASES, metadata, { timeoutMs: POLL_MS });
      if (!this.#isMine(lease)) return;
      const change = { metadata: { resourceVersion: lease.metadata.resourceVersion }, spec: { holderIdentity: null } };
      await client.patch(LEASES, metadata, change, { timeoutMs: POLL_MS });
    };
    await Promise.allSettled([...this.#held].flatMap(([name, lease]) => (this.#isShared(name) ? [] : giveUp(lease))));
  }

  /** Whether a newer connection of the same Cluster has the Lease already. */
  #isShared(name: string): boolean {
    const uidAt = (holder: Leases): string | undefined => holder.#held.get(name)?.metadata.uid;
    const isSame = (other: Leases): boolean => other.#identity === this.#identity && other.#cluster === this.#cluster;
    return [...Leases.#holders].some((other) => isSame(other) && uidAt(other) === uidAt(this));
  }

  /** A holder is dead if its Lease stays the same for a whole duration, by this machine's clock alone. */
  async #take(name: string): Promise<void> {
    const { client, signal } = this.connection;
    let first: { version?: string; at: number } | undefined;
    for (; ; await sleep(systemClock, POLL_MS, signal)) {
      const lease = await client.find(LEASES, this.#refOf(name), { signal });
      const sibling = lease && this.#siblingOf(lease);
      if (lease && sibling && this.#isDisconnected?.(sibling)) throw new Error(this.#takenBy(name, lease));
      if (lease && !this.#isFree(lease)) {
        first ??= { version: lease.metadata.resourceVersion, at: performance.now() };
        if (lease.metadata.resourceVersion !== first.version) throw new Error(this.#takenBy(name, lease));
        if (performance.now() - first.at < DURATION_MS) continue;
      }
      try {
        return await this.#write(name, lease);
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
    }
  }

  /** The other Cluster of this installation that held the Lease last, if one did. */
  #siblingOf({ metadata }: Lease): string | undefined {
    const last = metadata.annotations?.[CLUSTER];
    const cluster = last?.startsWith(this.#installationPrefix)
      ? last.slice(this.#installationPrefix.length)
      : undefined;
    return cluster === this.#cluster ? undefined : cluster;
  }

  #isMine(lease: Lease): boolean {
    return lease.spec?.holderIdentity === this.#identity && this.#siblingOf(lease) === undefined;
  }

  /** The database allows one writer, so this server's predecessors on it can no longer hold a Lease. */
  #isFree(lease: Lease): boolean {
    const holder = lease.spec?.holderIdentity;
    if (!holder || this.#isMine(lease)) return true;
    return (
      holder.startsWith(this.#installationPrefix) &&
      Number.parseInt(holder.slice(this.#installationPrefix.length), 10) < this.#epoch
    );
  }

  async #keepRenewing(): Promise<void> {
    const { signal, log } = this.connection;
    while (await sleep(systemClock, RENEW_MS, signal).then(() => !signal.aborted)) {
      await this.#renew().catch((error: unknown) => log.debug({ cause: messageOf(error) }, "cannot renew a Lease"));
    }
  }

  async #renew(): Promise<void> {
    const until = performance.now() + TRUSTED_MS;
    for (const name of this.#held.keys()) await this.#renewOne(name);
    this.#trustedUntil = until;
  }

  async #renewOne(name: string): Promise<void> {
    const { client, signal, report } = this.connection;
    const lease = await client.find(LEASES, this.#refOf(name), { signal, timeoutMs: TRUSTED_MS / 3 });
    if (lease && !this.#isMine(lease)) {
      const message = this.#takenBy(name, lease);
      report({ type: "unreachable", message });
      throw new Error(message);
    }
    await this.#write(name, lease).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return this.#renewOne(name);
    });
  }

  async #write(name: string, found: Lease | undefined): Promise<void> {
    const { client, signal } = this.connection;
    const options = { signal, timeoutMs: TRUSTED_MS / 3 };
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    const spec = { holderIdentity: this.#identity, leaseDurationSeconds: DURATION_MS / 1000, renewTime };
    const annotations = { [HOST]: hostname(), [CLUSTER]: `${this.#installationPrefix}${this.#cluster}` };
    const metadata = { ...this.#refOf(name), annotations };
    const change = { metadata: { ...metadata, resourceVersion: found?.metadata.resourceVersion }, spec };
    const writing = found
      ? client.patch(LEASES, metadata, change, options)
      : client.create(LEASES, { metadata, spec }, options);
    this.#held.set(name, await writing);
  }

  #refOf(schedulerName: string): { name: string; namespace: string } {
    const name = `muster-${schedulerName}`.slice(0, 253).replace(/[.-]+$/, "");
    return { name, namespace: this.connection.options.leaseNamespace };
  }

  #takenBy(schedulerName: string, lease: Lease): string {
    const { namespace, name, annotations } = lease.metadata;
    const what = `answers to "${schedulerName}" there (Lease ${namespace}/${name})`;
    const holder = lease.spec?.holderIdentity;
    const sibling = this.#siblingOf(lease);
    // A restored copy of the database has the same installation, and is another Muster all the same.
    const isSibling =
      sibling !== undefined && (!holder || holder === this.#identity || this.#isDisconnected?.(sibling));
    return isSibling
      ? `cluster ${sibling} leads to the same Kubernetes, and ${what}; delete one of the two, or give this one other schedulerNames`
      : `another Muster, on ${annotations?.[HOST]}, ${what}; stop it, or give this one other schedulerNames`;
  }

  #forbidden(schedulerName: string): string {
    const { namespace, name } = this.#refOf(schedulerName);
    return (
      `the credentials may not get, create and patch the Lease ${namespace}/${name}, which keeps a second Muster from ` +
      "taking the same pods. Name it in the Role muster-leases of examples/kubernetes/rbac.yaml, or set leaseNamespace"
    );
  }
}
