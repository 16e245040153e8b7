import { MusterError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { FairQueue } from "../runtime/fair-queue.ts";
import { History } from "./history.ts";
import type { Pace } from "./pace.ts";
import { type Database, isSqlite } from "./tables.ts";

/** How long all reads together may keep the thread before the event loop goes round. */
const SLICE_MS = 8;
const READS = { inAll: 64, perUser: 4 };
/** A read that has taken this much into memory is a large one. */
const LARGE_BYTES = 512 * 1024;
const LARGE_READS = { inAll: 4, perUser: 1 };
/** These leave some of PostgreSQL's pool of ten to the server's own reads. */
const STATEMENTS = { inAll: 6, perUser: 2 };

export interface Reader {
  readonly user: string;
  /** Aborts when nobody waits for the answer any longer. */
  readonly signal?: AbortSignal;
  /** A stream has no deadline. */
  readonly isStream?: boolean;
}

/** One read that is under way. */
export interface Reading {
  readonly pace: Pace;
  readonly history: History;
}

/** Shares the server's thread, its memory and the database among the users who read, so that none can hold up the rest. */
export class Readers {
  readonly #reads = new FairQueue(READS);
  readonly #largeReads = new FairQueue(LARGE_READS);
  readonly #statements = new FairQueue(STATEMENTS);
  readonly #thread = new FairQueue({ inAll: 1, perUser: 1 });
  #slice: { readonly endMs: number; readonly over: Promise<void> } | undefined;

  constructor(
    private readonly db: Database,
    private readonly clock: Clock,
  ) {}

  async read<Result>(reader: Reader, work: (reading: Reading) => Promise<Result>): Promise<Result> {
    const { user } = reader;
    const check = this.#checker(reader);
    let heldBytes = 0;
    let leaveLarge: (() => void) | undefined;
    const pace: Pace = {
      pause: async () => {
        await this.pause(user);
        check();
      },
      query: (statement) => {
        const run = (): ReturnType<typeof statement> => {
          check();
          return statement();
        };
        // SQLite works on the server's own thread.
        return isSqlite(this.db) ? this.#inSlice(user, run) : this.#statements.run(user, run);
      },
      hold: async (bytes) => {
        heldBytes += bytes;
        if (heldBytes > LARGE_BYTES) leaveLarge ??= await this.#largeReads.enter(user);
      },
    };
    const leave = await this.#reads.enter(user);
    try {
      await pace.pause();
      return await work({ pace, history: new History(this.db, pace) });
    } finally {
      leaveLarge?.();
      leave();
    }
  }

  /** Resolves at once while reads have time left on the thread, and otherwise when it is the user's turn again. */
  async pause(user: string): Promise<void> {
    if (!this.#hasTime()) await this.#inSlice(user, () => Promise.resolve());
  }

  #inSlice<Result>(user: string, work: () => Promise<Result>): Promise<Result> {
    return this.#thread.run(user, async () => {
      while (!this.#hasTime()) await this.#slice?.over;
      return work();
    });
  }

  #hasTime(): boolean {
    const nowMs = this.clock.now();
    this.#slice ??= {
      endMs: nowMs + SLICE_MS,
      over: sleep(this.clock, 0).then(() => {
        this.#slice = undefined;
      }),
    };
    return nowMs < this.#slice.endMs;
  }

  /** A read that waits needs no timer, since those that it waits for came earlier and have a deadline too. */
  #checker({ signal, isStream }: Reader): () => void {
    const deadlineMs = isStream ? Number.POSITIVE_INFINITY : this.clock.now() + LIMITS.readSeconds * 1000;
    return () => {
      if (signal?.aborted) throw new MusterError("Unavailable", "nobody waits for the answer any longer");
      if (this.clock.now() <= deadlineMs) return;
      const advice = "narrow it, as with since, or make fewer requests at once";
      throw new MusterError("Unavailable", `a read may take ${LIMITS.readSeconds} s, and this took longer; ${advice}`);
    };
  }
}
