import { MusterError, messageOf } from "../model/errors.ts";
import { backoffMs } from "../runtime/backoff.ts";
import { type Cancel, type Clock, sleep } from "../runtime/clock.ts";
import { isDiskFull } from "../runtime/disk.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Steps } from "../runtime/steps.ts";
import { Changes } from "./changes.ts";
import { LongChanges } from "./long-changes.ts";
import type { EventRecord } from "./records.ts";
import type { Store } from "./store.ts";
import type { Reserve } from "./wal-reserve.ts";

/** How long changes that nothing waits for may stay unstored, such as the history of pods that others made. */
const WRITE_BEHIND_MS = 1000;
/** They may wait this much longer while the server has a backlog that holds up work. */
const CATCHING_UP_MS = 4000;
const RETRY = { firstMs: 100, longestMs: 5000 };

export interface CommitterOptions {
  readonly store: Pick<Store, "compile" | "prepare">;
  readonly clock: Clock;
  readonly log: Logger;
  readonly lastEventId: number;
  readonly reserve?: Reserve;
  /** Draws the consequences of what has changed, just before it is committed. Says whether more is to do. */
  readonly decide: () => Steps<boolean>;
  readonly isCatchingUp?: () => boolean;
}

interface Waiter {
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** Gathers changes into one commit at a time, and delays whatever must wait until they are stored. */
export class Committer {
  changes = new Changes();
  /** Turns are taken here too, so no commit has a part of a long change. */
  readonly longChanges: LongChanges;
  readonly #effects: (() => void)[] = [];
  readonly #waiters: Waiter[] = [];
  readonly #listeners = new Set<() => void>();
  readonly #observers: ((event: EventRecord) => void)[] = [];
  #lastEventId: number;
  #storedEventId: number;
  #wakeAtMs = Number.POSITIVE_INFINITY;
  #commitByMs: number | undefined;
  #cancelWake: Cancel | undefined;
  #turn: Promise<void> | undefined;
  #failure: MusterError | undefined;
  #isFull = false;
  /** Whether the commit that is under way has changes that had been deferred. */
  #isStoringDeferred = false;
  /** Cuts short the wait before the next try at a commit. */
  #retry = new AbortController();
  readonly #closing = new AbortController();

  constructor(private readonly options: CommitterOptions) {
    this.longChanges = new LongChanges(options.clock);
    this.#lastEventId = options.lastEventId;
    this.#storedEventId = options.lastEventId;
  }

  get nextEventId(): number {
    return this.#lastEventId + 1;
  }

  get storedEventId(): number {
    return this.#storedEventId;
  }

  /** Why nothing can be stored just now. */
  get failure(): MusterError | undefined {
    return this.#failure;
  }

  record(event: Omit<EventRecord, "id" | "atMs">): number {
    const id = ++this.#lastEventId;
    const recorded = { id, atMs: this.options.clock.now(), ...event };
    this.changes.events.push(recorded);
    for (const observer of this.#observers) observer(recorded);
    this.wake();
    return id;
  }

  /** Tells of each event as it is recorded. That is in the middle of a change, so the observer may only take note. */
  onEvent(observer: (event: EventRecord) => void): void {
    this.#observers.push(observer);
  }

  /** Runs the effect once everything that has changed so far is stored. */
  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
    this.wake();
  }

  /** Asks for a turn. With a delay, what has changed may ride along with a later change's commit. */
  wake(withinMs = 0): void {
    const atMs = withinMs === 0 ? 0 : this.options.clock.now() + withinMs;
    if (atMs >= this.#wakeAtMs) return;
    this.#wakeAtMs = atMs;
    if (!this.#turn) this.#arm();
  }

  /** Asks for one more turn, since the pass of this one may be over already. */
  wakeAfterCommit(): void {
    this.afterCommit(() => this.wake());
  }

  /** Resolves once everything that has changed so far, and what follows from it, is stored. */
  flush(): Promise<void> {
    return this.#failure ? Promise.reject(this.#failure) : this.#nextOutcome();
  }

  /** Makes a change unless nothing can be stored, and resolves once the change is stored. */
  async durably<Result>(change: () => Result | Promise<Result>): Promise<Result> {
    if (this.#failure) throw this.#failure;
    const result = await change();
    await this.flush().catch(inDoubt);
    return result;
  }

  /**
   * Like `durably`, for a deletion, which a full disk must not refuse. Only then does `discard` remove the files before
   * the change is stored, and the commit may use the reserve.
   */
  async freeing<Result>(change: () => Promise<Result>, discard: (result: Result) => Promise<void>): Promise<Result> {
    if (this.#failure && !this.#isFull) throw this.#failure;
    const result = await change();
    await this.flush().catch(async (error: unknown) => {
      if (!this.#isFull) inDoubt(error);
      await discard(result);
      const tryNow = (): Promise<void> => {
        this.#retry.abort();
        return this.#nextOutcome();
      };
      await (this.options.reserve?.draw(tryNow) ?? tryNow()).catch(inDoubt);
    });
    return result;
  }

  /** Stores deferred changes, so that a reader of the store sees them. If nothing can be stored, reading goes on. */
  async catchUp(): Promise<void> {
    if (!this.changes.isEmpty || this.#isStoringDeferred) await this.flush().catch(() => undefined);
  }

  /**
   * Like `catchUp`, for a user's read. That need not wait for changes that are about to have their turn, since nobody
   * has been told of them.
   */
  async storeDeferred(): Promise<void> {
    if (this.#commitByMs !== undefined || this.#isStoringDeferred || this.#wakeAtMs > 0) await this.catchUp();
  }

  /** Resolves once an event after this one is stored, or the signal aborts. */
  eventAfter(id: number, signal: AbortSignal): Promise<void> {
    if (this.#storedEventId > id || signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const listener = (): void => {
        if (this.#storedEventId <= id && !signal.aborted) return;
        this.#listeners.delete(listener);
        signal.removeEventListener("abort", listener);
        resolve();
      };
      this.#listeners.add(listener);
      if (this.#commitByMs !== undefined) this.wake();
      signal.addEventListener("abort", listener);
    });
  }

  /** Stores what is left, if it can. */
  async close(): Promise<void> {
    await this.flush().catch(() => undefined);
    this.#closing.abort();
    this.#retry.abort();
    this.#cancelWake?.();
    await this.#turn;
    this.#refuse([], new MusterError("Unavailable", "the server is stopping"));
  }

  #nextOutcome(): Promise<void> {
    this.wake();
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }));
  }

  #arm(): void {
    const { clock } = this.options;
    this.#cancelWake?.();
    if (this.#closing.signal.aborted || this.#wakeAtMs === Number.POSITIVE_INFINITY) return;
    this.#cancelWake = clock.after(this.#wakeAtMs - clock.now(), () => {
      // The turn is on record before it begins, so that a wake from inside it waits for its end.
      this.#turn = Promise.resolve().then(async () => {
        await this.#takeTurn();
        this.#turn = undefined;
        this.#arm();
      });
    });
  }

  async #takeTurn(): Promise<void> {
    const { stored, hasMore } = await this.longChanges.make(this.#turnSteps());
    await stored;
    this.#isStoringDeferred = false;
    if (hasMore) this.wake();
  }

  /** The steps end as the commit begins, so that other changes can be made while it is written. */
  *#turnSteps(): Steps<{ readonly stored?: Promise<void>; readonly hasMore: boolean }> {
    const hasMore = yield* this.options.decide();
    if (this.#defer()) return { hasMore };
    const [effects, waiters] = [this.#effects.splice(0), this.#waiters.splice(0)];
    this.#wakeAtMs = Number.POSITIVE_INFINITY;
    // What changes meanwhile joins this commit. It also asks for the next turn, which draws its consequences.
    yield* this.options.store.compile(this.changes);
    return { stored: this.#store(effects, waiters), hasMore };
  }

  async #store(effects: readonly (() => void)[], waiters: Waiter[]): Promise<void> {
    const [changes, lastEventId] = [this.changes, this.#lastEventId];
    this.changes = new Changes();
    if (!changes.isEmpty && !(await this.#commit(changes, waiters))) return;
    this.#storedEventId = lastEventId;
    for (const effect of effects) effect();
    for (const { resolve } of waiters) resolve();
    for (const listener of this.#listeners) listener();
  }

  #defer(): boolean {
    const now = this.options.clock.now();
    const byMs = this.#commitByMs ?? now + WRITE_BEHIND_MS;
    const isAwaited = this.#waiters.length + this.#effects.length + this.#listeners.size > 0;
    const dueMs = this.options.isCatchingUp?.() ? byMs + CATCHING_UP_MS : byMs;
    const defers = !isAwaited && !this.changes.isEmpty && now < dueMs;
    this.#isStoringDeferred = !defers && this.#commitByMs !== undefined;
    this.#commitByMs = defers ? byMs : undefined;
    if (defers) this.#wakeAtMs = dueMs;
    return defers;
  }

  /** Memory is ahead of the store and cannot go back, so a commit is tried until it succeeds. */
  async #commit(changes: Changes, waiters: Waiter[]): Promise<boolean> {
    const { store, clock, log } = this.options;
    const write = store.prepare(changes, clock);
    for (let failures = 1; !this.#closing.signal.aborted; failures++) {
      try {
        await write();
        if (failures > 1) log.info({ failures: failures - 1 }, "the database can be written again");
        this.#failure = undefined;
        this.#isFull = false;
        return true;
      } catch (error) {
        log.error({ cause: messageOf(error), failures }, "cannot write to the database");
        this.#isFull = isDiskFull(error);
        const cause = `${messageOf(error)}${this.#isFull ? "; deleting jobs frees room" : ""}`;
        this.#refuse(waiters, new MusterError("Unavailable", `cannot write to the database: ${cause}`));
        this.#retry = new AbortController();
        if (!this.#closing.signal.aborted) await sleep(clock, backoffMs(RETRY, failures), this.#retry.signal);
      }
    }
    return false;
  }

  #refuse(waiters: Waiter[], failure: MusterError): void {
    this.#failure = failure;
    for (const { reject } of [...waiters.splice(0), ...this.#waiters.splice(0)]) reject(failure);
  }
}

/** Reports a failed commit whose change has been made in memory, and will be tried again. */
function inDoubt(error: unknown): never {
  throw new MusterError("Unavailable", `${messageOf(error)}; this request may still take effect`);
}
