import type { KubeClient, PodLogOptions } from "../../../kube/index.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { PodView } from "../cache/pod-view.ts";
import { type Piece, streamLog } from "./stream.ts";

const FIRST_BATCH = { withinMs: 100, pieces: 1000 };

/** A request for a log that is made at once. The kubelet keeps its file open, also after a rotation, until it is read. */
export class OpenStream {
  readonly #closed = new AbortController();
  readonly #source: AsyncGenerator<Piece[], void>;
  #next: Promise<IteratorResult<Piece[], void>>;

  constructor(client: KubeClient, pod: PodView, options: PodLogOptions & { readonly signal: AbortSignal }) {
    this.#source = streamLog(client, pod, {
      ...options,
      signal: AbortSignal.any([options.signal, this.#closed.signal]),
    });
    this.#next = this.#requestNext();
  }

  /** The first batch is gathered for a moment, so that it shows how fast the log was written. */
  async *batches(): AsyncGenerator<Piece[], void> {
    let first = (await this.#next).value;
    if (!first) return;
    const gathered = new AbortController();
    const tooLate = sleep(systemClock, FIRST_BATCH.withinMs, gathered.signal);
    for (this.#next = this.#requestNext(); first.length < FIRST_BATCH.pieces; this.#next = this.#requestNext()) {
      const more = await Promise.race([this.#next.catch(() => undefined), tooLate]);
      if (!more?.value) break;
      first = first.concat(more.value);
    }
    gathered.abort();
    yield first;
    for (let batch = (await this.#next).value; batch; batch = (await this.#requestNext()).value) yield batch;
  }

  close(): void {
    this.#closed.abort();
    void this.#source.return().catch(() => undefined);
  }

  /** Requests the next batch. A failure is thrown when its turn comes, and never if the stream is closed before. */
  #requestNext(): Promise<IteratorResult<Piece[], void>> {
    const next = this.#source.next();
    next.catch(() => undefined);
    return next;
  }
}
