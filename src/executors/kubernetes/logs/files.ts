import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { TaskRef } from "../../contract.ts";
import { jobFolder, logSeries, logStem, makeFolder, namesIn, removeSeries } from "../../logs/layout.ts";

/** Where the copies of a cluster's logs are. They are laid out like local logs, each with a cursor beside it. */
export class CopyFiles {
  readonly root: string;
  /** The folder for logs that are back from the blob store while they are read. */
  readonly restored: string;
  readonly #held = new Map<string, { readers: number; isEvicted?: boolean }>();

  constructor(dataDir: string) {
    this.root = join(dataDir, "copies");
    this.restored = join(this.root, "restored");
  }

  /** Returns the start of the names of a container's log files. The default is the main container. */
  stem(task: TaskRef, container?: string): string {
    const main = logStem(this.root, safeRef(task));
    return container === undefined ? main : join(`${main}.containers`, safeName(container));
  }

  /** Lists a job's copies. That of a main container has no container's name. */
  of(jobId: string): { task: TaskRef; container?: string }[] {
    const folder = jobFolder(this.root, safeName(jobId));
    const stemsIn = (path: string): string[] => [...new Set(namesIn(path).map((name) => name.split(".")[0] ?? ""))];
    return stemsIn(folder).flatMap((id) =>
      [undefined, ...stemsIn(join(folder, `${id}.containers`))].map((container) => ({
        task: { id, jobId },
        container,
      })),
    );
  }

  /** Keeps a job's copies from being evicted until the returned function is called. */
  hold(jobId: string): () => Promise<void> {
    const held = this.#held.get(jobId) ?? { readers: 0 };
    this.#held.set(jobId, held);
    held.readers++;
    return async () => {
      if (--held.readers > 0) return;
      this.#held.delete(jobId);
      if (held.isEvicted) await this.evict(jobId);
    };
  }

  /** Removes copies that are in the blob store, once nobody is reading them. No reader sees only some of them gone. */
  async evict(jobId: string): Promise<void> {
    const held = this.#held.get(jobId);
    const folder = jobFolder(this.root, safeName(jobId));
    if (held) held.isEvicted = true;
    if (held || !existsSync(folder)) return;
    const spare = join(this.restored, randomUUID());
    makeFolder(this.restored);
    renameSync(folder, spare);
    await rm(spare, { recursive: true, force: true });
  }

  removeRestored(): Promise<void> {
    return rm(this.restored, { recursive: true, force: true });
  }

  removeJob(jobId: string): Promise<void> {
    return rm(jobFolder(this.root, safeName(jobId)), { recursive: true, force: true });
  }

  async removeTask(task: TaskRef): Promise<void> {
    const stem = this.stem(task);
    await removeSeries(logSeries(stem));
    await rm(cursorPath(stem), { force: true });
    await rm(`${stem}.containers`, { recursive: true, force: true });
  }
}

export function cursorPath(stem: string): string {
  return `${stem}.cursor`;
}

/** Ids are also read from labels, which anyone in the cluster can write. */
export function safeRef({ id, jobId }: TaskRef): TaskRef {
  return { id: safeName(id), jobId: safeName(jobId) };
}

function safeName(name: string): string {
  return name.replace(/[^\w-]|^$/g, "_");
}
