import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { type BlobStore, logFolder } from "../../../blobs/blob-store.ts";
import { chunksOf } from "../../../files/chunks.ts";
import { readPath } from "../../../files/read-folder.ts";
import { removeFolder } from "../../../files/remove-folder.ts";
import { fromTar, toTar } from "../../../files/tar.ts";
import { writeFolder } from "../../../files/write-folder.ts";
import { CHUNK_BYTES, type FileEntry, placedAt } from "../../../model/files.ts";
import { KeyedLock } from "../../../runtime/keyed-lock.ts";
import type { TaskRef } from "../../contract.ts";
import { logSeries, makeFolder } from "../../logs/layout.ts";
import { type CopyFiles, cursorPath, safeRef } from "./files.ts";

/** A log that has been brought back from the blob store for one reader. */
export interface RestoredLog {
  readonly stem: string;
  remove(): Promise<void>;
}

/**
 * Keeps the copies of logs that will not grow in the blob store, where any replica finds them. A log is a tar of its
 * files, cut into the blobs `logs/JOB/TASK/CONTAINER.0` and so on. The first is written last, so a log is whole if it is
 * there, and it is never replaced.
 */
export class LogArchive {
  readonly #lock = new KeyedLock();

  constructor(
    private readonly blobs: BlobStore,
    private readonly files: CopyFiles,
  ) {}

  /** With no container, this is about the main one. */
  save(task: TaskRef, container?: string): Promise<void> {
    const stem = this.files.stem(task, container);
    return this.#lock.run(task.id, async () => {
      const paths = [...Object.values(logSeries(stem)), cursorPath(stem)].filter((path) => existsSync(path));
      if (paths.length === 0 || (await this.blobs.has(keyOf(task, container, 0)))) return;
      let [first, count]: [Buffer, number] = [Buffer.alloc(0), 0];
      for await (const part of chunksOf(toTar(entriesOf(paths)))) {
        if (count === 0) first = part;
        else await this.blobs.put(keyOf(task, container, count), part);
        count++;
      }
      await this.blobs.put(keyOf(task, container, 0), first);
    });
  }

  async restore(task: TaskRef, container?: string): Promise<RestoredLog | undefined> {
    const { blobs, files } = this;
    const first = await blobs.get(keyOf(task, container, 0));
    if (!first) return undefined;
    async function* parts(): AsyncGenerator<Buffer> {
      for (let [part, at] = [first, 1]; part; at++) {
        yield part;
        part = part.length < CHUNK_BYTES ? undefined : await blobs.get(keyOf(task, container, at));
      }
    }
    makeFolder(files.restored);
    const folder = await mkdtemp(join(files.restored, "log-"));
    const remove = (): Promise<void> => removeFolder(folder);
    await writeFolder(folder, fromTar(parts())).catch((error) => remove().then(() => Promise.reject(error)));
    return { stem: join(folder, basename(files.stem(task, container))), remove };
  }

  /** Removes the logs of a job, or of one of its tasks. */
  async remove(jobId: string, taskId?: string): Promise<void> {
    const safe = safeRef({ id: taskId ?? "", jobId });
    const folder = taskId === undefined ? logFolder(safe.jobId) : `${logFolder(safe.jobId)}/${safe.id}`;
    for await (const { key } of this.blobs.list(folder)) await this.blobs.delete(key);
  }
}

/** No container's name starts with "_". */
function keyOf(task: TaskRef, container: string | undefined, part: number): string {
  const { id, jobId } = safeRef(task);
  return `${logFolder(jobId)}/${id}/${container?.replace(/[^\w-]/g, "_") ?? "_main"}.${part}`;
}

async function* entriesOf(paths: readonly string[]): AsyncGenerator<FileEntry> {
  for (const path of paths) yield* placedAt(basename(path), readPath(path));
}
