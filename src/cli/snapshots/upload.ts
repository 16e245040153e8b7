import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { MusterClient } from "../../client/client.ts";
import { toTar } from "../../files/tar.ts";
import { findHome } from "../../home/home.ts";
import { MusterError } from "../../model/errors.ts";
import { CHUNK_BYTES, checkSnapshotSize, type FileEntry, totalSize } from "../../model/files.ts";
import type { ListedEntry } from "../../model/schemas/files.ts";
import { list, quote } from "../../model/wording.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import { retryOnOutage } from "../connection/session.ts";
import { note } from "../output/terminal.ts";
import { TransferProgress } from "../output/transfer-progress.ts";
import { HashCache, readChunk } from "./hash-cache.ts";
import { type Scan, scanFolder } from "./scan.ts";

/** With tar's headers, a request stays under the size of any other, which a proxy may have been told. */
const REQUEST_BYTES = 15 * 2 ** 20;
const HEADER_BYTES = 2048;
const REQUESTS_AT_ONCE = 3;
/** A file that changes between its hashing and its sending needs another round. */
const MOST_ROUNDS = 4;

interface Piece {
  readonly path: string;
  readonly offset: number;
  readonly size: number;
}

export interface Snapshot {
  readonly id: string;
  readonly scan: Scan;
}

/** Takes a snapshot of a folder, and sends only what the server lacks. After an outage it goes on where it was. */
export async function uploadSnapshot(
  client: MusterClient,
  folder: string,
  outputs: readonly string[],
): Promise<Snapshot> {
  // The home has tokens, so it is left out even if it is in the folder.
  const { dir } = findHome();
  const leftOut = { home: existsSync(dir) ? realpathSync(dir) : undefined, outputs: new Set(outputs) };
  const { limits } = await client.files.storage();
  const progress = new TransferProgress();
  try {
    for (let round = 1; ; round++) {
      const scan = scanFolder(folder, leftOut);
      checkSnapshotSize(
        scan.entries.filter((entry) => entry.type === "file"),
        limits.snapshot,
      );
      const cache = new HashCache(findHome().cache, scan.root);
      const entries = hashed(scan, cache, progress);
      cache.save();
      const { snapshot, missing } = await retryOnOutage(async () => {
        const answer = await client.files.snapshot(entries);
        if (answer.snapshot !== undefined) return answer;
        await send(client, scan.root, piecesOf(entries, answer.missing), progress);
        return client.files.snapshot(entries);
      });
      if (snapshot !== undefined) return { id: snapshot, scan: noted(scan, folder) };
      const changed = [...new Set(piecesOf(entries, missing).map(({ path }) => path))];
      for (const path of changed) cache.forget(path);
      cache.save();
      if (round < MOST_ROUNDS) continue;
      throw new MusterError(
        "Conflict",
        `${list(changed.map(quote))} kept changing while being sent; name it in .musterignore`,
      );
    }
  } finally {
    progress.end();
  }
}

function hashed({ entries }: Scan, cache: HashCache, progress: TransferProgress): ListedEntry[] {
  progress.begin("reading files", totalSize(entries.filter((entry) => entry.type === "file")));
  return entries.map((entry) => {
    if (entry.type !== "file") return entry;
    const { path, size, stats } = entry;
    const chunks = cache.chunksOf(entry);
    progress.add(size);
    return { type: "file", path, mode: stats.mode & 0o777, size, chunks };
  });
}

/** Finds one place in the files for each of the chunks. */
function piecesOf(entries: readonly ListedEntry[], hashes: readonly string[]): Piece[] {
  const left = new Set(hashes);
  return entries.flatMap((entry) =>
    (entry.type === "file" ? entry.chunks : []).flatMap((hash, at) => {
      if (entry.type !== "file" || !left.delete(hash)) return [];
      const offset = at * CHUNK_BYTES;
      return { path: entry.path, offset, size: Math.min(entry.size - offset, CHUNK_BYTES) };
    }),
  );
}

async function send(
  client: MusterClient,
  root: string,
  pieces: readonly Piece[],
  progress: TransferProgress,
): Promise<void> {
  progress.begin("sending files", totalSize(pieces));
  function* entriesOf(batch: readonly Piece[]): Generator<FileEntry> {
    for (const { path, offset, size } of batch) {
      const data = readChunk(join(root, path), offset, Buffer.allocUnsafe(size));
      yield { type: "file", path, mode: 0o600, size: data.length, content: [data] };
      progress.add(size);
    }
  }
  const requests = new Semaphore(REQUESTS_AT_ONCE);
  const failures: unknown[] = [];
  const request = async (batch: readonly Piece[]): Promise<void> => {
    if (failures.length > 0) return;
    await client.files.uploadChunks(() => toTar(entriesOf(batch))).catch((error: unknown) => failures.push(error));
  };
  await Promise.all(batchesOf(pieces).map((batch) => requests.run(() => request(batch))));
  if (failures.length > 0) throw failures[0];
}

function batchesOf(pieces: readonly Piece[]): Piece[][] {
  const batches: Piece[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const piece of pieces) {
    bytes += piece.size + HEADER_BYTES;
    if (bytes > REQUEST_BYTES) {
      batches.push([]);
      bytes = piece.size + HEADER_BYTES;
    }
    batches.at(-1)?.push(piece);
  }
  return batches;
}

function noted(scan: Scan, folder: string): Scan {
  const { entries, outwardLinks, oldOutputs } = scan;
  if (oldOutputs.size > 0) {
    const paths = list([...oldOutputs].map(quote), "and", 3);
    note(`what you have at ${paths} is not sent, since the job writes that; a line with ! in .musterignore sends it`);
  }
  if (entries.length === 0) note(`warning: ${quote(folder)} has no files that are not ignored`, "yellow");
  if (outwardLinks.length > 0) {
    const links = list(outwardLinks.map(quote), "and", 3);
    note(`warning: what is outside ${quote(folder)} is not sent, though these links lead there: ${links}`, "yellow");
  }
  return scan;
}
