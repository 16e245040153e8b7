import { MusterError, messageOf } from "../model/errors.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import type { LeaderAddress, Roster } from "../store/roster.ts";
import type { Database } from "../store/tables.ts";

const BEAT_MS = 500;
const PATIENCE_MS = 5000;

/** Loading the live jobs can hold the event loop for a while. */
export const LOADING_LEASE_MS = 30_000;

export interface Office {
  readonly leaseMs: () => number;
  readonly address?: LeaderAddress;
}

/**
 * One term as leader. Others wait a lease after a beat before they take the seat, so until then this replica is sure
 * that it leads. Both sides measure a duration, and no two clocks are compared.
 */
export class Tenure {
  /** Resolves when the term is over, however that came about. */
  readonly over: Promise<void>;
  #office: Office = { leaseMs: () => LOADING_LEASE_MS };
  #sureUntil = 0;
  /** Why the last beat failed. */
  #doubt: string | undefined;
  #nextBeat = Promise.resolve();
  #pause = new AbortController();
  #isOver = false;

  constructor(
    private readonly roster: Roster,
    readonly term: number,
    private readonly log: Logger,
  ) {
    this.over = this.#keepBeating();
  }

  /** For the transaction that makes this replica the one writer. */
  readonly confirmWithin = async (db: Database): Promise<void> => {
    if (!(await this.roster.beat(this.term, LOADING_LEASE_MS, undefined, db))) throw deposed();
  };

  /** Resolves at once if no other replica can be leading. Otherwise it finds out, and throws unless this one still does. */
  readonly confirm = async (): Promise<void> => {
    for (const giveUpAt = performance.now() + PATIENCE_MS; performance.now() >= this.#sureUntil; ) {
      if (this.#isOver) throw deposed();
      if (performance.now() >= giveUpAt)
        throw new MusterError("Unavailable", this.#doubt ?? "the database has not answered");
      await Promise.race([this.#nextBeat, this.over]);
    }
  };

  /** The replica is ready to be forwarded to. */
  takeOffice(office: Office): void {
    this.#office = office;
    this.#pause.abort();
  }

  /** Leaves the seat empty, so that another need not wait for the lease. */
  async resign(): Promise<void> {
    this.#end();
    await this.over;
    await this.roster.beat(this.term, 0).catch(() => false);
  }

  async #keepBeating(): Promise<void> {
    while (!this.#isOver) {
      this.#pause = new AbortController();
      const beat = this.#beat();
      this.#nextBeat = beat;
      await beat;
      this.#nextBeat = sleep(systemClock, BEAT_MS, this.#pause.signal);
      await this.#nextBeat;
    }
  }

  async #beat(): Promise<void> {
    const leaseMs = this.#office.leaseMs();
    const until = performance.now() + leaseMs;
    // A shorter lease may take effect though its answer is lost.
    this.#sureUntil = Math.min(this.#sureUntil, until);
    try {
      if (!(await this.roster.beat(this.term, leaseMs, this.#office.address))) this.#end();
      else if (!this.#isOver) this.#sureUntil = until;
      if (this.#doubt !== undefined) this.log.info({}, "the roster can be written again");
      this.#doubt = undefined;
    } catch (error) {
      const cause = messageOf(error);
      if (cause !== this.#doubt) this.log.error({ cause }, "cannot renew the lead in the roster; trying again");
      this.#doubt = cause;
    }
  }

  #end(): void {
    this.#isOver = true;
    this.#sureUntil = 0;
    this.#pause.abort();
  }
}

function deposed(): MusterError {
  return new MusterError("Unavailable", "this replica no longer leads; try again");
}
