import type { FileEntries, FileEntry } from "../model/files.ts";

/** What a job with `files`, `inputs` or `outputs` asks of the place where each of its tasks runs. */
export interface Workspace {
  /** True if the task starts with files, and so needs a working directory of its own. */
  readonly hasFiles: boolean;
  /** The paths that are read when the task has ended. Those that are relative are in its working directory. */
  readonly outputs: readonly string[];
  /** True if the job's tasks are independent, so that each has outputs of its own under the same paths. */
  readonly isArray: boolean;
}

/**
 * Moves files into and out of tasks, with the `files` capability. A task with a `workspace` does not start by itself:
 * the executor reports `filesWanted`, and starts it when `provide` is called. If it has outputs, the executor reports
 * `outputsReady` when its program has ended, and keeps its files until `release`. It reports both again to each new
 * `watch`. These calls may overlap others about the task.
 */
export interface TaskFiles {
  /** Fills the task's working directory, and lets it start. If the entries break off, it must not start. */
  provide(taskId: string, entries: FileEntries): Promise<void>;
  /**
   * Yields a file or a folder of a task that runs or whose outputs are ready, the entry "" first. It throws `NotFound`
   * if there is nothing at the path, and `Conflict` if the task's files are gone for good.
   */
  read(taskId: string, path: string): AsyncIterable<FileEntry>;
  /** Writes into a folder of a running task, which is made if need be. */
  write(taskId: string, folder: string, entries: FileEntries): Promise<void>;
  /** The task's outputs have been saved, or nobody wants them. */
  release(taskId: string): Promise<void>;
}
