import { logFolder } from "../../blobs/blob-store.ts";
import { messageOf } from "../../model/errors.ts";
import { sleep } from "../../runtime/clock.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import { CHUNK_FOLDER, type ChunkStore, type FileDeps, UPLOAD_LIFE_MS } from "./chunk-store.ts";

const PAGE = 200;
const DELETES_AT_ONCE = 8;
const LONGEST_GAP_MS = 3_600_000;
/** Deletions come in runs, which share a collection. */
const SETTLE_MS = 250;
/** A snapshot that a submission has named is left alone this long, which is time enough to store the job. */
const SPARED_MS = 10_000;

/** Removes the trees that no job refers to, and the blobs that no tree does. */
export class Collector {
  readonly #closing = new AbortController();
  readonly #spared = new Map<string, number>();
  #woken = new AbortController();
  #sweptAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly deps: FileDeps,
    private readonly chunks: ChunkStore,
  ) {}

  start(): void {
    if (this.deps.whyNoFiles === undefined) void this.#keepCollecting();
  }

  /** Something may have lost its last reference. */
  wake(): void {
    this.#woken.abort();
  }

  spare(source: string): void {
    this.#spared.set(source, this.deps.clock.now() + SPARED_MS);
  }

  close(): void {
    this.#closing.abort();
    this.wake();
  }

  async #keepCollecting(): Promise<void> {
    const { clock, log } = this.deps;
    const { signal } = this.#closing;
    while (!signal.aborted) {
      this.#woken = new AbortController();
      let gapMs = SPARED_MS;
      try {
        if (await this.#collect()) gapMs = LONGEST_GAP_MS;
        if (clock.now() - this.#sweptAtMs >= UPLOAD_LIFE_MS) await this.#sweepStrays();
      } catch (error) {
        if (!signal.aborted) log.warn({ cause: messageOf(error) }, "cannot collect unused files");
      }
      await sleep(clock, gapMs, this.#woken.signal);
      await sleep(clock, SETTLE_MS, signal);
    }
  }

  /** Says whether nothing was left for later. */
  async #collect(): Promise<boolean> {
    let isDone = true;
    for (const step of [() => this.#collectTrees(), () => this.#collectBlobs()]) {
      let page: Page;
      do page = await step();
      while (page.settled > 0 && !this.#closing.signal.aborted);
      isDone &&= page.due === 0;
    }
    return isDone;
  }

  #collectTrees(): Promise<Page> {
    const { clock, committer, history } = this.deps;
    return this.chunks.exclusively(async () => {
      const nowMs = clock.now();
      await committer.catchUp();
      const due = await history.files.dueTrees(nowMs, PAGE);
      for (const [source, untilMs] of this.#spared) if (untilMs < nowMs) this.#spared.delete(source);
      const used = due.filter(({ isUsed }) => isUsed).map(({ id }) => id);
      const unused = due.filter(({ isUsed, source }) => !isUsed && !this.#spared.has(source)).map(({ id }) => id);
      if (used.length + unused.length > 0) await this.#store(() => committer.changes.files.settleTrees(used, unused));
      return { due: due.length, settled: used.length + unused.length };
    });
  }

  /** A blob goes from the index first. If the server dies before it has left the store too, it is a stray. */
  async #collectBlobs(): Promise<Page> {
    const { clock, committer, history } = this.deps;
    const { page, keys } = await this.chunks.exclusively(async () => {
      const due = await history.files.dueBlobs(clock.now(), PAGE);
      const used = due.filter(({ isUsed }) => isUsed).map(({ key }) => key);
      const unused = due.filter(({ isUsed, key }) => !isUsed && !this.chunks.isPinned(key));
      const keys = unused.map(({ key }) => key);
      const change = (): void => {
        committer.changes.files.settleBlobs(used, keys);
        this.chunks.noteDeleted(unused);
      };
      if (used.length + keys.length > 0) await this.#store(change, () => this.#delete(keys));
      return { page: { due: due.length, settled: used.length + keys.length }, keys };
    });
    await this.#delete(keys);
    return page;
  }

  /** Until the change is stored, the index names what is about to go, so nobody else may read it. */
  async #store(change: () => void, discard = async (): Promise<void> => {}): Promise<void> {
    const { clock, committer } = this.deps;
    const { signal } = this.#closing;
    await committer
      .freeing(async () => change(), discard)
      .catch(async (error: unknown) => {
        while (committer.failure && !signal.aborted) await sleep(clock, SETTLE_MS, signal);
        await committer.catchUp();
        throw error;
      });
  }

  async #delete(keys: readonly string[]): Promise<void> {
    const deletes = new Semaphore(DELETES_AT_ONCE);
    await Promise.all(keys.map((key) => deletes.run(() => this.deps.blobs.delete(key))));
  }

  /** Removes old blobs that the database does not know of, which a crash, a restore or a deleted cluster leaves. */
  async #sweepStrays(): Promise<void> {
    const { blobs, clock, history } = this.deps;
    const isKnownLog = async (key: string): Promise<boolean> => {
      const [, job = "", task = ""] = key.split("/");
      // The tasks that a retry has taken over outlive their job.
      return (await history.hasJob(job)) || (await history.tasksById([task])).length > 0;
    };
    const folders = [
      [CHUNK_FOLDER, (key: string) => history.files.hasBlob(key)],
      [logFolder(), isKnownLog],
    ] as const;
    for (const [folder, isKnown] of folders) {
      for await (const { key, writtenAtMs } of blobs.list(folder)) {
        if (this.#closing.signal.aborted) return;
        if (writtenAtMs < clock.now() - UPLOAD_LIFE_MS && !(await isKnown(key))) await blobs.delete(key);
      }
    }
    this.#sweptAtMs = clock.now();
  }
}

interface Page {
  readonly due: number;
  /** How many of those were kept or deleted, and not left for later. */
  readonly settled: number;
}
