import { messageOf } from "../../../model/errors.ts";
import { backoffMs } from "../../../runtime/backoff.ts";
import { type Cancel, sleep, systemClock } from "../../../runtime/clock.ts";
import type { Logger } from "../../../runtime/logger.ts";
import type { TaskRef } from "../../contract.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { LogCopy } from "./copy.ts";
import { SILENCE_MS } from "./rotation.ts";
import { isGone } from "./stream.ts";

/**
 * A log ends a moment before the pod's status says why. If the status says nothing within this time, the stream was
 * cut.
 */
const STATUS_LAG_MS = 5_000;
const RETRY = { firstMs: 250, longestMs: 30_000 };
const POLL_EVERY_MS = 5_000;

/** What a log needs of whoever shares out the cluster's streams. */
export interface StreamScheduler {
  /** Whether the log may be followed though nobody is waiting for it. */
  takeStream(log: KeptLog): boolean;
  returnStream(log: KeptLog): void;
  /** Queues the log, and calls its `poll` when its turn comes. */
  queue(log: KeptLog): void;
  /** Forgets a log for which nothing more is to be done. */
  drop(log: KeptLog): void;
}

interface Reading {
  readonly follows: boolean;
  readonly abort: AbortController;
  /** Resolves when the read has ended, and never rejects. */
  done?: Promise<void>;
  isOpen?: boolean;
}

/** One container's log while its pod is there. It reads from the kubelet whenever somebody has a reason to. */
export class KeptLog {
  /** True if the log is copied for as long as it grows, whether or not anyone reads it. */
  isKept = false;
  /** True while the pod is being deleted, since the kubelet removes the log as soon as the container has ended. */
  isUrgent = false;
  /** Why the last read failed. */
  failure: unknown;
  #pod: PodView | undefined;
  #followers = 0;
  #waiters: (() => void)[] = [];
  #reading: Reading | undefined;
  /** True if the container has ended, and its log has been read since. */
  #isCurrent = false;
  #isClosed = false;
  #failures = 0;
  #restsUntilMs = 0;
  #wasFollowed = false;
  #cancelTimer: Cancel | undefined;
  readonly #listeners = new Set<() => void>();

  constructor(
    readonly task: TaskRef,
    readonly container: string,
    pod: PodView,
    readonly copy: LogCopy,
    private readonly streams: StreamScheduler,
    private readonly logger: Logger,
  ) {
    this.#pod = pod;
  }

  get node(): string | undefined {
    return this.#pod?.node;
  }

  /** True if the copy will not grow, unless the container is restarted. */
  get isOver(): boolean {
    return !this.#reading && (!this.#pod || this.#isCurrent || this.copy.cursor.isFinal === true);
  }

  /** True if the copy has all that it ever will. */
  get isComplete(): boolean {
    return !this.#isClosed && this.isOver && (!this.#pod || this.copy.cursor.isFinal === true);
  }

  get #isOpen(): boolean {
    const progress = this.#pod?.progress;
    // The kubelet may have started a container that the watch does not show yet.
    return progress !== undefined && !progress.isFinished && progress.logs?.get(this.container) !== "closed";
  }

  /** Takes the pod's latest state, which is undefined once the pod has gone. */
  update(pod: PodView | undefined): void {
    if (this.#isClosed) return;
    const wasOpen = this.#isOpen;
    this.#pod = pod;
    if (this.#isOpen !== wasOpen) {
      this.#restsUntilMs = 0;
      this.#isCurrent = false;
    }
    this.review();
  }

  /** Keeps the copy current, and calls the listener at each change, until the returned function is called. */
  follow(listener: () => void): () => void {
    this.#listeners.add(listener);
    this.#followers++;
    this.#hurry();
    return () => {
      this.#listeners.delete(listener);
      this.#followers--;
      this.review();
    };
  }

  /** Resolves once the copy has what the kubelet has now, is being followed, or has a `failure`. */
  refresh(): Promise<void> {
    const refreshed = new Promise<void>((resolve) => this.#waiters.push(resolve));
    this.#hurry();
    return refreshed;
  }

  poll(): void {
    if (!this.#reading && !this.isOver) this.#read(false);
  }

  /** Stops for good. What has been read stays, and the next connection goes on from there. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#pod = undefined;
    this.#reading?.abort.abort();
    await this.#reading?.done;
    this.review();
  }

  review(): void {
    const reading = this.#reading;
    if (reading) return this.#reviewReading(reading);
    this.#setTimer(undefined);
    const isWaitedFor = this.#followers > 0 || this.#waiters.length > 0 || this.isUrgent;
    // A log that cannot be read now is tried again before its pod is deleted.
    const isKept = this.isKept && (this.#isOpen || this.#failures === 0);
    if (this.isOver || !(isWaitedFor || isKept)) {
      if (!this.#pod && !this.#isClosed) this.copy.giveUp();
      this.#answer();
      this.#notify();
      if (this.#followers === 0) this.streams.drop(this);
    } else if (Date.now() < this.#restsUntilMs) {
      this.#setTimer(this.#restsUntilMs - Date.now(), () => this.review());
    } else if (this.#isOpen && this.#wantsStream()) {
      this.#read(true);
    } else if (isWaitedFor || this.#wasFollowed) {
      this.#read(false);
    } else {
      this.streams.queue(this);
    }
  }

  #hurry(): void {
    if (this.failure !== undefined || !this.#wasFollowed) this.#restsUntilMs = 0;
    else if (this.#isOpen) this.#answer();
    this.review();
  }

  #wantsStream(): boolean {
    if (this.#followers > 0 || this.isUrgent) return true;
    return this.isKept && this.failure === undefined && this.streams.takeStream(this);
  }

  #reviewReading({ follows, isOpen, abort }: Reading): void {
    if (!follows) return;
    if (!this.#isOpen) {
      // A dead node never ends its streams.
      if (!this.#cancelTimer) this.#setTimer(SILENCE_MS, () => abort.abort());
    } else if (isOpen) {
      this.#answer();
      if (!this.#wantsStream()) abort.abort();
    }
  }

  #read(follows: boolean): void {
    const pod = this.#pod;
    if (!pod) return;
    const { container, copy } = this;
    const reading: Reading = { follows, abort: new AbortController() };
    const { signal } = reading.abort;
    const wasOpen = this.#isOpen;
    const waiters = follows ? [] : this.#waiters.splice(0);
    const onOpen = (): void => {
      reading.isOpen = true;
      this.review();
    };
    const onGrowth = (): void => {
      this.#setTimer(undefined);
      if (!this.#isOpen) this.review();
      this.#notify();
    };
    const hasEnded = async (): Promise<boolean> => {
      const untilMs = Date.now() + STATUS_LAG_MS;
      while (this.#isOpen && Date.now() < untilMs && !signal.aborted) await sleep(systemClock, 50, signal);
      return !this.#isOpen;
    };
    const finish = (failure: unknown): void => {
      this.#reading = undefined;
      this.#settle({ follows, wasOpen, failure, wasAborted: signal.aborted });
      for (const answer of waiters) answer();
      this.review();
      this.#notify();
    };
    this.failure = undefined;
    this.#reading = reading;
    this.#setTimer(undefined);
    reading.done = copy
      .read({ pod, container, follow: follows, signal, onOpen, onGrowth, hasEnded })
      .then(() => finish(undefined), finish);
  }

  #settle(outcome: { follows: boolean; wasOpen: boolean; failure: unknown; wasAborted: boolean }): void {
    const { follows, wasOpen, failure, wasAborted } = outcome;
    this.streams.returnStream(this);
    this.#wasFollowed = follows && failure === undefined;
    if (wasAborted) return;
    if (failure === undefined || (!wasOpen && (isGone(failure) || this.#pod?.isTerminating))) {
      this.#failures = 0;
      this.#isCurrent = !wasOpen && !this.#isOpen;
      if (failure !== undefined) this.copy.giveUp();
      const isWaitedFor = this.#followers > 0 || this.#waiters.length > 0 || this.isUrgent;
      const restMs = follows ? STATUS_LAG_MS : isWaitedFor ? 0 : POLL_EVERY_MS;
      this.#restsUntilMs = this.#isOpen ? Date.now() + restMs : 0;
      return;
    }
    this.logger.debug({ id: this.task.id, cause: messageOf(failure) }, "a task's log could not be read to its end");
    // A container that has ended meanwhile is read once more at once.
    if (wasOpen && !this.#isOpen) return;
    this.failure = failure;
    this.#restsUntilMs = Date.now() + backoffMs(RETRY, ++this.#failures);
    this.#answer();
  }

  #answer(): void {
    for (const answer of this.#waiters.splice(0)) answer();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }

  #setTimer(delayMs: number | undefined, ring = (): void => {}): void {
    this.#cancelTimer?.();
    this.#cancelTimer = delayMs === undefined ? undefined : systemClock.after(delayMs, ring);
  }
}
