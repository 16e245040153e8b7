import { MusterError, messageOf } from "../model/errors.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import type { LeaderAddress, LeaderElection } from "../store/leader-election.ts";
import type { Database } from "../store/tables.ts";

/** A leader asks to be left alone for this long after a renewal, or for longer while its renewals are slow. */
const SURE = { leastMs: 750, renewals: 4 };
const RENEW_EVERY_MS = 250;
const CONFIRM_TIMEOUT_MS = 5000;

export interface LeaseTerms {
  readonly leaseMs: number;
  readonly address: LeaderAddress;
}

/**
 * One term as leader. After each renewal other replicas wait out the time that it names, even if they take this one for
 * dead. Until then this replica is sure that it leads. Both sides measure a duration, and no two clocks are compared.
 */
export class LeaderTerm {
  /** Resolves when the term is over, however that came about. */
  readonly over: Promise<void>;
  #leadsUntil = 0;
  /** Why the last renewal failed. */
  #lastFailure: string | undefined;
  #nextRenewal = Promise.resolve();
  #pause = new AbortController();
  #isOver = false;

  constructor(
    private readonly election: LeaderElection,
    readonly term: number,
    private readonly terms: () => LeaseTerms,
    private readonly log: Logger,
  ) {
    this.over = this.#keepRenewing();
  }

  /** Renews the lease inside the transaction that makes this replica the one writer, and throws if the term is over. */
  readonly confirmWithin = async (db: Database): Promise<void> => {
    const { leaseMs, address } = this.terms();
    if (!(await this.election.renew(this.term, leaseMs, address, db))) throw notLeader();
  };

  /** Resolves at once if no other replica can be leading. Otherwise it finds out, and throws unless this one still does. */
  readonly confirm = async (): Promise<void> => {
    for (const giveUpAt = performance.now() + CONFIRM_TIMEOUT_MS; performance.now() >= this.#leadsUntil; ) {
      if (this.#isOver) throw notLeader();
      if (performance.now() >= giveUpAt)
        throw new MusterError("Unavailable", this.#lastFailure ?? "the database has not answered");
      await Promise.race([this.#nextRenewal, this.over]);
    }
  };

  /** Publishes a change of the terms at once. */
  announce(): void {
    this.#pause.abort();
  }

  /** Releases the lease, so that another replica need not wait for it to expire. */
  async resign(): Promise<void> {
    this.#end();
    await this.over;
    await this.election.renew(this.term, 0).catch(() => false);
  }

  async #keepRenewing(): Promise<void> {
    for (let tookMs = 0; !this.#isOver; ) {
      this.#pause = new AbortController();
      const startedAt = performance.now();
      const renewal = this.#renew(tookMs);
      this.#nextRenewal = renewal;
      await renewal;
      tookMs = performance.now() - startedAt;
      this.#nextRenewal = sleep(systemClock, RENEW_EVERY_MS - tookMs, this.#pause.signal);
      await this.#nextRenewal;
    }
  }

  async #renew(lastTookMs: number): Promise<void> {
    const { leaseMs, address } = this.terms();
    const sureMs = Math.min(Math.max(Math.round(SURE.renewals * lastTookMs), SURE.leastMs), leaseMs);
    const until = performance.now() + sureMs;
    // A shorter time may take effect though its answer is lost.
    this.#leadsUntil = Math.min(this.#leadsUntil, until);
    try {
      if (!(await this.election.renew(this.term, leaseMs, { ...address, sureMs }))) this.#end();
      else if (!this.#isOver) this.#leadsUntil = until;
      if (this.#lastFailure !== undefined) this.log.info({}, "the roster can be written again");
      this.#lastFailure = undefined;
    } catch (error) {
      const cause = messageOf(error);
      if (cause !== this.#lastFailure) this.log.error({ cause }, "cannot renew the lead in the roster; trying again");
      this.#lastFailure = cause;
    }
  }

  #end(): void {
    this.#isOver = true;
    this.#leadsUntil = 0;
    this.#pause.abort();
  }
}

function notLeader(): MusterError {
  return new MusterError("Unavailable", "this replica no longer leads; try again");
}
