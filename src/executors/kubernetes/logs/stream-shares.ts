import { type Cancel, systemClock } from "../../../runtime/clock.ts";
import { TokenBucket } from "../../../runtime/token-bucket.ts";
import type { KeptLog } from "./kept-log.ts";

/**
 * Each stream costs the API server a connection, and its node one of the 128 inotify instances that Linux allows by
 * default. Only a log that is large can be rotated, so such logs have a share of their own.
 */
const MOST_STREAMS = { cluster: 250, node: 24 };
const MOST_WITH_LARGE_LOGS = { cluster: 1000, node: 48 };
const LARGE_BYTES = 256 * 1024;
/**
 * The rate of new streams is limited, so that a burst of pods which end at once, or whose nodes do not answer, does not
 * slow the binds behind it.
 */
const OPENINGS = { perSecond: 10, most: MOST_STREAMS.cluster };
const POLL_APART_MS = 100;

/** Bounds what it costs to keep logs that nobody is reading: some are followed, and the others take turns to be read. */
export class StreamShares {
  /** The logs that have a stream, each with its node. */
  readonly #streams = new Map<KeptLog, string | undefined>();
  readonly #onNode = new Map<string | undefined, number>();
  readonly #queue = new Set<KeptLog>();
  readonly #openings = new TokenBucket(systemClock, OPENINGS);
  #cancelPause: Cancel | undefined;

  takeStream(log: KeptLog): boolean {
    if (this.#streams.has(log)) return true;
    const isLarge = log.copy.size >= LARGE_BYTES;
    const most = isLarge ? MOST_WITH_LARGE_LOGS : MOST_STREAMS;
    const onNode = this.#onNode.get(log.node) ?? 0;
    if (this.#streams.size >= most.cluster || onNode >= most.node) return false;
    if (!isLarge && !this.#openings.take()) return false;
    this.#streams.set(log, log.node);
    this.#onNode.set(log.node, onNode + 1);
    return true;
  }

  returnStream(log: KeptLog): void {
    const node = this.#streams.get(log);
    if (!this.#streams.delete(log)) return;
    const left = (this.#onNode.get(node) ?? 0) - 1;
    if (left > 0) this.#onNode.set(node, left);
    else this.#onNode.delete(node);
  }

  queue(log: KeptLog): void {
    this.#queue.add(log);
    this.#cancelPause ??= systemClock.after(POLL_APART_MS, () => this.#pollNext());
  }

  leaveQueue(log: KeptLog): void {
    this.#queue.delete(log);
  }

  #pollNext(): void {
    const [next] = this.#queue;
    this.#cancelPause = next && systemClock.after(POLL_APART_MS, () => this.#pollNext());
    if (!next) return;
    this.#queue.delete(next);
    next.poll();
  }
}
