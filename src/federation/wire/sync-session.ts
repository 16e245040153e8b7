// Keeps the other side's copy of an outbox current over one connection. It sends an index, so that what was withdrawn
// meanwhile is dropped, then every object, and then each again whenever it changes. An object is always sent whole, and
// one that is older than what has been taken is ignored, so a message that is lost, late or repeated does no harm.

import { MusterError, messageOf } from "../../model/errors.ts";
import { type Clock, sleep } from "../../runtime/clock.ts";
import { Controller } from "../../runtime/controller.ts";
import { MOST_OBJECTS, type Question } from "./messages.ts";
import { Declined, type Request, type Requests } from "./requests.ts";

const RETRY = { firstMs: 100, longestMs: 5000 };
const MOST_REMEMBERED = 16 * MOST_OBJECTS;

export interface SyncSessionOptions {
  readonly clock: Clock;
  /** The stored objects that are for the other side, as JSON by key. */
  readonly outbox: ReadonlyMap<string, string>;
  readonly workers: () => number;
  readonly keepOnly: (keys: ReadonlySet<string>) => Promise<void>;
  /** Takes an object from the other side. An undefined value means that it was withdrawn. */
  readonly take: (key: string, value: unknown) => Promise<void>;
  readonly answer: (question: Extract<Question, { ask: "logs" }>) => Promise<unknown>;
  /** Called when `isSynced` or `declineMessage` may have changed. */
  readonly onChange: () => void;
}

export class SyncSession {
  readonly #sender: Controller<string>;
  /** Whether the other side has taken the index. No object is sent before then. */
  #isIndexSent = false;
  readonly #unsent: Set<string>;
  #untaken: Set<string> | undefined;
  readonly #declined = new Map<string, string>();
  #floor = 0;
  readonly #lastTaken = new Map<string, number>();

  constructor(
    readonly requests: Requests,
    private readonly options: SyncSessionOptions,
  ) {
    this.#unsent = new Set(options.outbox.keys());
    this.#sender = new Controller({
      clock: options.clock,
      backoff: RETRY,
      get workers() {
        return options.workers();
      },
      reconcile: (key) => this.#send(key),
      onError: (key, error) => {
        if (error instanceof Declined) this.#settle(key, messageOf(error));
      },
    });
  }

  /** Whether each side has seen all that the other had when they connected. */
  get isSynced(): boolean {
    return this.#isIndexSent && this.#unsent.size === 0 && this.#untaken?.size === 0;
  }

  /** Says why the other side declines an object. The object is offered again now and then. */
  get declineMessage(): string | undefined {
    const [first] = this.#declined;
    return first && `${first[0]} was not taken: ${first[1]}`;
  }

  /** Syncs until the connection is over, and resolves with the cause. */
  async run(): Promise<string> {
    const over = this.requests.run((request) => this.#serve(request));
    void this.#sendIndex();
    const cause = await over;
    this.#sender.stop();
    return cause;
  }

  changed(key: string): void {
    if (this.#isIndexSent) this.#sender.add(key);
    else this.#unsent.add(key);
  }

  async #sendIndex(): Promise<void> {
    const { clock, outbox, onChange } = this.options;
    while (!this.#isIndexSent && !this.requests.signal.aborted) {
      try {
        await this.requests.ask({ ask: "index", keys: [...outbox.keys()] });
        this.#isIndexSent = true;
      } catch {
        await sleep(clock, RETRY.firstMs, this.requests.signal);
      }
    }
    if (this.requests.signal.aborted) return;
    for (const key of this.#unsent) this.#sender.add(key);
    onChange();
  }

  async #send(key: string): Promise<void> {
    const written = this.options.outbox.get(key);
    await this.requests.ask({ ask: "put", key, value: written && JSON.parse(written) });
    this.#settle(key, undefined);
  }

  #settle(key: string, declineMessage: string | undefined): void {
    if (declineMessage === undefined) this.#declined.delete(key);
    else this.#declined.set(key, declineMessage);
    this.#unsent.delete(key);
    this.options.onChange();
  }

  async #serve({ id, floor, question }: Request): Promise<unknown> {
    const { keepOnly, take, answer, onChange } = this.options;
    if (question.ask === "logs") return answer(question);
    try {
      if (question.ask === "index") {
        if (this.#untaken) return;
        this.#untaken = new Set(question.keys);
        return await keepOnly(new Set(question.keys));
      }
      if (!this.#isNewest(question.key, id, floor)) return;
      this.#untaken?.delete(question.key);
      return await take(question.key, question.value);
    } finally {
      onChange();
    }
  }

  #isNewest(key: string, id: number, floor: number): boolean {
    this.#floor = Math.max(this.#floor, floor);
    // A repeat is taken again, so that it gets the same answer as the first.
    if (id < this.#floor || id < (this.#lastTaken.get(key) ?? 0)) return false;
    if (this.#lastTaken.size >= MOST_REMEMBERED) {
      for (const [other, last] of this.#lastTaken) if (last < this.#floor) this.#lastTaken.delete(other);
      if (this.#lastTaken.size >= MOST_REMEMBERED / 2) this.requests.close("it has too many requests open");
    }
    if (this.requests.signal.aborted) throw new MusterError("Unavailable", "the connection is closed");
    this.#lastTaken.set(key, id);
    return true;
  }
}
