import { join } from "node:path";
import type { TaskRef } from "../../contract.ts";

// A log is a row of segments. The first is `logs/JOB/TASK.log`, and most logs have no other.
// Later ones are `logs/JOB/TASK.more/OFFSET`.

export function jobFolder(dataDir: string, jobId: string): string {
  return join(dataDir, "logs", asFileName(jobId));
}

export function laterSegmentsFolder(dataDir: string, task: TaskRef): string {
  return join(jobFolder(dataDir, task.jobId), `${asFileName(task.id)}.more`);
}

export function segmentPath(dataDir: string, task: TaskRef, offset: number): string {
  if (offset > 0) return join(laterSegmentsFolder(dataDir, task), `${offset}`);
  return join(jobFolder(dataDir, task.jobId), `${asFileName(task.id)}.log`);
}

export function asFileName(id: string): string {
  if (!/^[\w-]+$/.test(id)) throw new Error(`${JSON.stringify(id)} is not an id`);
  return id;
}
