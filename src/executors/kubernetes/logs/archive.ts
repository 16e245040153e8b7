import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Output, TaskRef } from "../../contract.ts";

export interface SavedLog extends Output {
  /** It reaches to the task's end. */
  readonly isWhole: boolean;
}

const HEADER = /^(\d+) (whole|partial)$/;

/** The last part of each task's log, for when its pod has gone. A file holds a line with its offset, then the bytes. */
export class LogArchive {
  constructor(private readonly dataDir: string) {}

  async read(task: TaskRef): Promise<SavedLog | undefined> {
    const content = await readFile(this.#path(task)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    const newline = content?.indexOf("\n") ?? -1;
    const [, offset, state] = HEADER.exec(content?.toString("latin1", 0, newline) ?? "") ?? [];
    if (!content || offset === undefined) return undefined;
    return { offset: Number(offset), isWhole: state === "whole", data: content.subarray(newline + 1) };
  }

  async write(task: TaskRef, { offset, data, isWhole }: SavedLog): Promise<void> {
    const path = this.#path(task);
    const draft = `${path}.${randomUUID()}`;
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, [`${offset} ${isWhole ? "whole" : "partial"}\n`, data], { mode: 0o600 });
    await rename(draft, path);
  }

  remove(jobId: string): Promise<void> {
    return rm(this.#folder(jobId), { recursive: true, force: true });
  }

  removeTask(task: TaskRef): Promise<void> {
    return rm(this.#path(task), { force: true });
  }

  #folder(jobId: string): string {
    return join(this.dataDir, "logs", fileName(jobId));
  }

  #path({ id, jobId }: TaskRef): string {
    return join(this.#folder(jobId), `${fileName(id)}.log`);
  }
}

/** Ids are also read from labels, which anyone in the cluster can write. */
function fileName(id: string): string {
  return encodeURIComponent(id).replaceAll(".", "%2E");
}
