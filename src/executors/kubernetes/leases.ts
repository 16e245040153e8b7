import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { hasStatus, type KubeObject, namespacedKind } from "../../kube/index.ts";
import { messageOf } from "../../model/errors.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import type { ExecutorContext } from "../contract.ts";
import type { Session } from "./session.ts";

interface Lease extends KubeObject {
  readonly spec?: { holderIdentity?: string | null; leaseDurationSeconds?: number; renewTime?: string };
}

export const LEASES = namespacedKind<Lease>("coordination.k8s.io/v1", "Lease", "leases");

const DURATION_MS = 15_000;
/** Leaves time for a bind that has just been sent to arrive. */
const TRUSTED_MS = 12_000;
const RENEW_MS = 2000;
const LOOK_MS = 500;
const HOST = "muster.dev/host";
/** A database and its restored copy have the same installation, and may have the same epoch. */
const PROCESS = randomUUID().slice(0, 8);

type Connection = Pick<Session, "client" | "options" | "log" | "report" | "signal">;

/**
 * A Lease for each scheduler name, so that two Musters which answer to one name do not both bind.
 * Clusters of one Muster that lead to the same API server hold it together.
 */
export class Leases {
  static readonly #holders = new Set<Leases>();
  readonly #held = new Map<string, Lease>();
  readonly #lineage: string;
  readonly #epoch: number;
  readonly #identity: string;
  #trustedUntil = Number.POSITIVE_INFINITY;
  #renewing: Promise<void> | undefined;

  constructor(
    private readonly connection: Connection,
    { installation, epoch = 0 }: ExecutorContext,
  ) {
    this.#lineage = `${installation}/`;
    this.#epoch = epoch;
    this.#identity = `${this.#lineage}${epoch}/${PROCESS}`;
  }

  /** Throws if another Muster lives and holds one. That of a dead one is waited out. */
  async acquire(): Promise<void> {
    const { options, log } = this.connection;
    Leases.#holders.add(this);
    try {
      // In one order, so that two with the same names cannot hold half each.
      for (const name of new Set(options.schedulerNames.toSorted())) await this.#take(name);
      await this.#renew();
      this.#renewing = this.#keepRenewing();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      log.warn(
        { cause: messageOf(error) },
        "without a Lease, nothing keeps a second Muster from binding the same pods",
      );
    }
  }

  /** Throws, and ends the connection, unless no other Muster can have taken over. */
  check(): void {
    if (performance.now() < this.#trustedUntil) return;
    const message = "its Lease could not be renewed in time";
    this.connection.report({ type: "unreachable", message });
    throw new Error(message);
  }

  /** After the connection's signal has aborted. If this fails, the next holder only waits longer. */
  async release(): Promise<void> {
    await this.#renewing;
    Leases.#holders.delete(this);
    const giveUp = async ({ metadata }: Lease): Promise<void> => {
      const { client } = this.connection;
      const lease = await client.get(LEASES, metadata, { timeoutMs: LOOK_MS });
      if (lease.spec?.holderIdentity !== this.#identity) return;
      const change = { metadata: { resourceVersion: lease.metadata.resourceVersion }, spec: { holderIdentity: null } };
      await client.patch(LEASES, metadata, change, { timeoutMs: LOOK_MS });
    };
    await Promise.allSettled([...this.#held].flatMap(([name, lease]) => (this.#isShared(name) ? [] : giveUp(lease))));
  }

  #isShared(name: string): boolean {
    const uidAt = (holder: Leases): string | undefined => holder.#held.get(name)?.metadata.uid;
    return [...Leases.#holders].some((other) => other.#identity === this.#identity && uidAt(other) === uidAt(this));
  }

  /** A holder is dead if its Lease stays the same for a whole duration, by this machine's clock alone. */
  async #take(name: string): Promise<void> {
    const { client, signal } = this.connection;
    let first: { version?: string; at: number } | undefined;
    for (; ; await sleep(systemClock, LOOK_MS, signal)) {
      const lease = await client.find(LEASES, this.#refOf(name), { signal });
      if (lease && !this.#isFree(lease)) {
        first ??= { version: lease.metadata.resourceVersion, at: performance.now() };
        if (lease.metadata.resourceVersion !== first.version) throw new Error(takenBy(name, lease));
        if (performance.now() - first.at < DURATION_MS) continue;
      }
      try {
        return await this.#write(name, lease);
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
    }
  }

  /** The database allows one writer, so this server's forerunners on it are over. */
  #isFree({ spec }: Lease): boolean {
    const holder = spec?.holderIdentity;
    if (!holder || holder === this.#identity) return true;
    return holder.startsWith(this.#lineage) && Number.parseInt(holder.slice(this.#lineage.length), 10) < this.#epoch;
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
    if (lease && lease.spec?.holderIdentity !== this.#identity) {
      const message = takenBy(name, lease);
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
    const metadata = { ...this.#refOf(name), annotations: { [HOST]: hostname() } };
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
}

function takenBy(name: string, { metadata }: Lease): string {
  const [who, lease] = [
    `another Muster, on ${metadata.annotations?.[HOST]},`,
    `${metadata.namespace}/${metadata.name}`,
  ];
  return `${who} answers to "${name}" there (Lease ${lease}); stop it, or give this one other schedulerNames`;
}
