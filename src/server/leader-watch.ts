import { isListening } from "../api/replicas/leader-connector.ts";
import type { LeaderLease } from "../store/leader-election.ts";

/** This is time enough to send a lost packet again. */
const PROBE_TIMEOUT_MS = 1500;

/**
 * Tells a follower when to take over. A leader that has fallen silent may only be busy, or be waiting for the database,
 * so it is given its whole lease for as long as its port takes connections. Its connections to the database say nothing,
 * since those drop, and a pooler keeps them after it has died.
 */
export class LeaderWatch {
  #lease: LeaderLease | undefined;
  #renewedAt = 0;

  constructor(
    private readonly ownUrl: string,
    private readonly now = (): number => performance.now(),
  ) {}

  /** Takes note of the lease as it has just been read, and says whether it has been renewed since the last reading. */
  see(lease: LeaderLease): boolean {
    const last = this.#lease;
    this.#lease = lease;
    if (lease.term === last?.term && lease.renewals === last.renewals) return false;
    this.#renewedAt = this.now();
    return last !== undefined;
  }

  /** The answer may be out of date, so the lease must be taken only if it is still as it was seen. */
  async mayTakeOver(): Promise<boolean> {
    if (!this.#lease) return false;
    const { leaseMs, address } = this.#lease;
    const silentMs = this.now() - this.#renewedAt;
    if (silentMs >= leaseMs) return true;
    if (!address || silentMs < (address.sureMs ?? leaseMs)) return false;
    return address.url === this.ownUrl || !(await isListening(address.url, PROBE_TIMEOUT_MS));
  }
}
