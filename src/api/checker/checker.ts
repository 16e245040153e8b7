import { deserialize } from "node:v8";
import type { FastifyRequest } from "fastify";
import { type JobKinds, withDescribed } from "../../formats/kinds/index.ts";
import { addPiece } from "../../model/pieces.ts";
import { Allowance } from "../../runtime/allowance.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import type { RoundRobin } from "../../runtime/round-robin.ts";
import { isSmall, parseBody } from "../bounds/body.ts";
import { AT_ONCE, SMALL } from "../bounds/bounds.ts";
import { type ReaderName, type Reading, runReader, SLOW_READERS, type Terms } from "./readers.ts";
import { CheckerThread, type ThreadOptions } from "./thread.ts";

/** Parses and checks the bodies that may be large. Only one that is small is read on the thread that schedules. */
export class Checker {
  readonly #thread: CheckerThread;
  readonly #kinds: JobKinds;
  readonly #checkedBytes = new Allowance(AT_ONCE.checkedBytes);
  /** Each user has one body at a time in the thread's line, so users take turns there. */
  readonly #users = new KeyedLock();

  constructor(
    options: ThreadOptions,
    private readonly turns: RoundRobin,
  ) {
    this.#thread = new CheckerThread(options);
    this.#kinds = withDescribed(options.jobKinds);
  }

  /** What is read counts against the user's share of memory until the request has been handled. */
  read<Name extends ReaderName>(request: FastifyRequest, reader: Name, ...terms: Terms<Name>): Promise<Reading<Name>> {
    return this.#read(request, reader, terms, true) as Promise<Reading<Name>>;
  }

  /** Reads a body again, for something small. It waits for no memory, since the request holds some already. */
  reread<Name extends ReaderName>(
    request: FastifyRequest,
    reader: Name,
    ...terms: Terms<Name>
  ): Promise<Reading<Name>> {
    return this.#read(request, reader, terms, false) as Promise<Reading<Name>>;
  }

  close(): Promise<void> {
    return this.#thread.stop();
  }

  async #read(request: FastifyRequest, reader: ReaderName, terms: unknown[], isFirst: boolean): Promise<object> {
    const { holdings, routeOptions } = request;
    const { bodyValues } = routeOptions.config.bounds ?? SMALL;
    const bytes = request.body as Uint8Array | undefined;
    if (!bytes || (isSmall(bytes) && !SLOW_READERS.has(reader))) {
      return runReader(reader, bytes && parseBody(bytes, SMALL), this.#kinds, terms);
    }
    const { pieces } = await this.#users.run(JSON.stringify([holdings.user, isFirst]), async () => {
      const result = await this.#thread.carryOut({ reader, terms, bytes, bodyValues });
      if (isFirst) holdings.keepUntilHandled(await this.#checkedBytes.take(holdings.user, result.footprint));
      return result;
    });
    const reading = {};
    for (const piece of pieces) {
      await this.turns.turn(holdings.user);
      addPiece(reading, deserialize(piece));
    }
    await this.turns.turn(holdings.user);
    return reading;
  }
}
