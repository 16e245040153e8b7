import { MusterError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { Allowance, type Release } from "../runtime/allowance.ts";
import type { Clock } from "../runtime/clock.ts";
import { RoundRobin } from "../runtime/round-robin.ts";
import { History } from "./history.ts";
import type { Pace } from "./pace.ts";
import { type Database, isSqlite } from "./tables.ts";

/** A read that has taken this much into memory is a large one. */
const LARGE_BYTES = 512 * 1024;
const LARGE_READS = { each: 1, all: 4 };
/** These leave some of PostgreSQL's pool of ten to the server's own reads. */
const STATEMENTS = { each: 2, all: 6 };

export interface Reader {
  readonly user: string;
  /** Aborts when nobody waits for the answer any longer. */
  readonly signal?: AbortSignal;
  /** How long the read may take, if that is not the usual. */
  readonly seconds?: number;
}

/** One read that is under way. */
export interface Reading {
  readonly pace: Pace;
  readonly history: History;
}

/** Shares the server's thread, its memory and the database among the users who read, so that none holds up the rest. */
export class Readers {
  readonly thread: RoundRobin;
  readonly #largeReads = new Allowance(LARGE_READS);
  readonly #statements = new Allowance(STATEMENTS);

  constructor(
    private readonly db: Database,
    private readonly clock: Clock,
  ) {
    this.thread = new RoundRobin(clock);
  }

  async read<Result>(reader: Reader, work: (reading: Reading) => Promise<Result>): Promise<Result> {
    const { user, signal } = reader;
    const check = this.#checker(reader);
    let heldBytes = 0;
    let releaseLarge: Release | undefined;
    const pace: Pace = {
      pause: async () => {
        await this.thread.pause(user);
        check();
      },
      query: async (statement) => {
        // SQLite works on the server's own thread, so there each statement is a step, and no two begin together.
        const release = await (isSqlite(this.db) ? this.thread.turn(user) : this.#statements.take(user, 1, signal));
        try {
          check();
          return await statement();
        } finally {
          release?.();
        }
      },
      hold: async (bytes) => {
        heldBytes += bytes;
        if (heldBytes > LARGE_BYTES) releaseLarge ??= await this.#largeReads.take(user, 1, signal);
      },
    };
    try {
      await pace.pause();
      return await work({ pace, history: new History(this.db, pace) });
    } finally {
      releaseLarge?.();
    }
  }

  /** A read that waits needs no timer, since what it waits for is held by a statement or a read that has a deadline. */
  #checker({ signal, seconds = LIMITS.readSeconds }: Reader): () => void {
    const deadlineMs = this.clock.now() + seconds * 1000;
    return () => {
      signal?.throwIfAborted();
      if (this.clock.now() <= deadlineMs) return;
      const advice = "narrow it, as with since, or make fewer requests at once";
      throw new MusterError("Unavailable", `this read may take ${seconds} s, and took longer; ${advice}`);
    };
  }
}
