// Copies files from and to a running task, under the rules of exec.
import { posix } from "node:path";
import type { Actor } from "../../auth/actor.ts";
import type { TaskFiles } from "../../executors/contract.ts";
import { MusterError } from "../../model/errors.ts";
import {
  type FileEntries,
  type FileEntry,
  joinPaths,
  lastPart,
  pathWithin,
  placedAt,
  renamed,
} from "../../model/files.ts";
import type { TaskFilesQuery, TaskUploadQuery } from "../../model/schemas/files.ts";
import { quote } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import { type LiveTask, refOf } from "../jobs/index.ts";
import { checkMayEnter, type ExecDeps, executorWith, failureIn, recordEntry } from "./exec-entry.ts";
import { findRunningTask } from "./exec-target.ts";

/** Yields a file or a folder under the last part of its path. */
export async function* copyFromTask(
  deps: ExecDeps,
  actor: Actor,
  job: StoredJob,
  { path, task: name }: TaskFilesQuery,
): AsyncGenerator<FileEntry> {
  const { task, files } = await enter(deps, actor, job, name, `copied from ${quote(path)}`);
  try {
    yield* placedAt(lastPart(path), files.read(refOf(task.record).id, path));
  } catch (error) {
    throw failureIn(task, "the copy", error);
  }
}

/** As `cp` does, this puts `name` into a folder that is at the path, and otherwise at the path itself. */
export async function copyIntoTask(
  deps: ExecDeps,
  actor: Actor,
  job: StoredJob,
  { path, name, task: wanted }: TaskUploadQuery,
  entries: FileEntries,
): Promise<void> {
  const { task, files } = await enter(deps, actor, job, wanted, `copied to ${quote(path)}`);
  const { id } = refOf(task.record);
  try {
    if (!name || path.endsWith("/") || lastPart(path) === "" || (await isFolder(files, id, path)))
      return await files.write(id, path, entries);
    const rename = (old: string): string => joinPaths(lastPart(path), pathWithin(name, old) ?? old);
    await files.write(id, posix.dirname(path), renamed(entries, rename));
  } catch (error) {
    throw failureIn(task, "the copy", error);
  }
}

async function enter(
  deps: ExecDeps,
  actor: Actor,
  job: StoredJob,
  name: string | undefined,
  deed: string,
): Promise<{ task: LiveTask; files: TaskFiles }> {
  checkMayEnter(deps, actor, job, name, "copy from or to its running tasks");
  const task = await findRunningTask(deps, job, name);
  const { files } = executorWith(deps.catalog, task, "files");
  await recordEntry(deps, actor, task, deed);
  return { task, files };
}

async function isFolder(files: TaskFiles, taskId: string, path: string): Promise<boolean> {
  try {
    for await (const { type } of files.read(taskId, path)) return type === "folder";
  } catch (error) {
    if (!(error instanceof MusterError) || error.code !== "NotFound") throw error;
  }
  return false;
}
