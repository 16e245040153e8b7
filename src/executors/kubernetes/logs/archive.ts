import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Output, TaskRef } from "../../contract.ts";
import { ignoreMissing } from "../../local/system-error.ts";

export interface SavedLog extends Output {
  /** It reaches to the task's end. */
  readonly isWhole: boolean;
}

const HEADER = /^(\d+) (whole|partial)$/;

/** The ends of logs, as releases before `maxLogSize` saved them. A file holds a line with its offset, then the bytes. */
export class LogArchive {
  constructor(private readonly dataDir: string) {}

  async read(task: TaskRef): Promise<SavedLog | undefined> {
    const content = await readFile(this.#path(task)).catch(ignoreMissing);
    const newline = content?.indexOf("\n") ?? -1;
    const [, offset, state] = HEADER.exec(content?.toString("latin1", 0, newline) ?? "") ?? [];
    if (!content || offset === undefined) return undefined;
    return { offset: Number(offset), isWhole: state === "whole", data: content.subarray(newline + 1) };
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
