import { CHUNK_BYTES } from "../../model/files.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import type { StoredChunk } from "../../store/files.ts";
import type { ChunkStore } from "./chunk-store.ts";

const BATCHES_AHEAD = 2;
const READS_AT_ONCE = 8;
/** Reading this much that is not wanted is cheaper than a second request. */
const LONGEST_GAP_BYTES = 16 * 1024;

/** Yields the chunks' content, in order. Neighbours in a blob are read together, and a little is read ahead. */
export async function* readChunks(store: ChunkStore, chunks: readonly StoredChunk[]): AsyncGenerator<Buffer> {
  const reads = new Semaphore(READS_AT_ONCE);
  const read = async (batch: readonly StoredChunk[]): Promise<Buffer[]> => {
    const byHash = new Map<string | undefined, Buffer>();
    const readRun = async (run: readonly StoredChunk[]): Promise<void> => {
      for (const [at, data] of (await store.read(run)).entries()) byHash.set(run[at]?.hash, data);
    };
    await Promise.all(runsOf(batch).map((run) => reads.run(() => readRun(run))));
    return batch.flatMap(({ hash }) => byHash.get(hash) ?? []);
  };
  const ahead: Promise<Buffer[]>[] = [];
  for (const batch of batchesOf(chunks)) {
    const reading = read(batch);
    // A failure is thrown when its turn comes to be awaited.
    reading.catch(() => undefined);
    if (ahead.push(reading) > BATCHES_AHEAD) yield* (await ahead.shift()) ?? [];
  }
  for (const reading of ahead) yield* await reading;
}

function* batchesOf(chunks: readonly StoredChunk[]): Generator<StoredChunk[]> {
  let [batch, bytes]: [StoredChunk[], number] = [[], 0];
  for (const chunk of chunks) {
    batch.push(chunk);
    bytes += Math.max(chunk.size, LONGEST_GAP_BYTES);
    if (bytes < CHUNK_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  yield batch;
}

function runsOf(batch: readonly StoredChunk[]): StoredChunk[][] {
  const runs: StoredChunk[][] = [];
  for (const chunk of batch.toSorted((a, b) => (a.blob === b.blob ? a.offset - b.offset : a.blob < b.blob ? -1 : 1))) {
    const last = runs.at(-1)?.at(-1);
    const isNear = last?.blob === chunk.blob && chunk.offset - (last.offset + last.size) <= LONGEST_GAP_BYTES;
    if (isNear) runs.at(-1)?.push(chunk);
    else runs.push([chunk]);
  }
  return runs;
}
