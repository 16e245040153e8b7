import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { TaskRef } from "../../contract.ts";
import { jobFolder, logSeries, logStem, removeSeries } from "../../logs/layout.ts";

/** Where the copies of a cluster's logs are. They are laid out like local logs, each with a cursor beside it. */
export class CopyFiles {
  readonly root: string;

  constructor(dataDir: string) {
    this.root = join(dataDir, "copies");
  }

  /** Returns the start of the names of a container's log files. The default is the main container. */
  stem(task: TaskRef, container?: string): string {
    const main = logStem(this.root, safeRef(task));
    return container === undefined ? main : join(`${main}.containers`, safeName(container));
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
