// A host reads a member's logs a piece at a time, so that a slow reader slows the sender and nothing piles up.
import { z } from "zod";
import type { PartyServices, RemoteTask } from "../../control/index.ts";
import type { Output } from "../../executors/contract.ts";
import { MusterError } from "../../model/errors.ts";
import { GAP_CAUSES } from "../../model/log-gaps.ts";
import { validate } from "../../model/schemas/validate.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { sleep } from "../../runtime/clock.ts";
import type { PartyIdentity } from "../identity.ts";
import type { Links } from "../links/links.ts";
import type { Question } from "../wire/messages.ts";

const PIECE_BYTES = 256 * 1024;
const MOST_STREAMS = 512;
/** A request for logs is answered within this time, with no data if the task has written none. */
const WAIT_MS = 2000;
const ABANDONED_AFTER_MS = 30_000;

const piece = z.object({
  offset: z.int().min(0).optional(),
  data: z.base64().optional(),
  gap: z.enum(GAP_CAUSES).optional().catch(undefined),
  isLast: z.boolean().optional(),
});

type Piece = z.output<typeof piece>;
type LogQuestion = Extract<Question, { ask: "logs" }>;

let lastStream = 0;

export async function* readRemoteLog(
  links: Links,
  party: string,
  task: RemoteTask,
  { follow, signal }: { follow: boolean; signal: AbortSignal },
): AsyncGenerator<Output> {
  const requests = links.peer(party, "member")?.requests;
  if (!requests) throw new MusterError("Unavailable", `the logs are at ${party}, which cannot be reached`);
  const stream = ++lastStream;
  while (!signal.aborted) {
    const {
      offset = 0,
      data,
      gap,
      isLast,
    } = validate(piece, await requests.ask({ ask: "logs", stream, follow, ...task }));
    if (data !== undefined) yield { offset, data: Buffer.from(data, "base64"), gap };
    if (isLast) return;
  }
}

interface Stream {
  readonly pieces: AsyncGenerator<Piece>;
  readonly stop: AbortController;
  next?: Promise<IteratorResult<Piece>>;
}

/** Serves a member's logs to a host, over one connection. */
export class SharedLogs {
  readonly #streams = new Map<number, Stream>();
  readonly #idle: Alarms<number>;

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "work">,
    private readonly identity: PartyIdentity,
    private readonly links: Links,
    private readonly host: string,
    closed: AbortSignal,
  ) {
    this.#idle = new Alarms(services.clock, (id) => this.#end(id));
    closed.addEventListener("abort", () => {
      for (const id of this.#streams.keys()) this.#end(id);
    });
  }

  async answer(question: LogQuestion): Promise<Piece> {
    const { clock } = this.services;
    if (!this.links.get(this.host)?.spec.shareLogs) {
      throw new MusterError("Forbidden", `${this.identity.name} keeps its logs; its link would need shareLogs`);
    }
    const stream = this.#streams.get(question.stream) ?? this.#open(question);
    this.#idle.set(question.stream, clock.now() + ABANDONED_AFTER_MS);
    const waited = new AbortController();
    try {
      stream.next ??= stream.pieces.next();
      const result = await Promise.race([stream.next, sleep(clock, WAIT_MS, waited.signal)]);
      if (!result) return {};
      stream.next = undefined;
      if (result.done) this.#end(question.stream);
      return result.done ? { isLast: true } : result.value;
    } catch (error) {
      this.#end(question.stream);
      throw error;
    } finally {
      waited.abort();
    }
  }

  #open(question: LogQuestion): Stream {
    if (this.#streams.size >= MOST_STREAMS) throw new MusterError("Unavailable", "too many logs are being read");
    const stop = new AbortController();
    const stream = { stop, pieces: this.#read(question, stop.signal) };
    this.#streams.set(question.stream, stream);
    return stream;
  }

  async *#read({ follow, ...wanted }: LogQuestion, signal: AbortSignal): AsyncGenerator<Piece> {
    const { services, host, identity } = this;
    const task = await services.work.taskOfPart({ host, hostKey: this.links.get(host)?.key }, wanted, {
      follow,
      signal,
    });
    if (!task) throw new MusterError("NotFound", `${identity.name} has no such task of ${host}`);
    if (!task.log) throw new MusterError("Unavailable", `${identity.name} cannot read that log just now`);
    for await (const { offset, data, gap } of task.log) {
      // An empty piece is passed on too, since it shows a gap.
      for (let at = 0; at === 0 || at < data.length; at += PIECE_BYTES) {
        const part = Buffer.from(data.subarray(at, at + PIECE_BYTES)).toString("base64");
        yield { offset: offset + at, data: part, gap: at === 0 ? gap : undefined };
      }
    }
  }

  #end(id: number): void {
    const stream = this.#streams.get(id);
    this.#streams.delete(id);
    this.#idle.set(id, undefined);
    stream?.stop.abort();
    stream?.pieces.return(undefined).catch(() => undefined);
  }
}
