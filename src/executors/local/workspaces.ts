// `work/TASK/` holds what a task with files or outputs has beside its log. `files/` in it is the task's working
// directory, unless the task runs in its caller's. `outputs-from` names the working directory of a task that has
// outputs, and `ended` says that they are ready.
import { randomUUID } from "node:crypto";
import { existsSync, renameSync, statSync, writeFileSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { uptime } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { readPath } from "../../files/read-folder.ts";
import { removeFolder } from "../../files/remove-folder.ts";
import { writeFolder } from "../../files/write-folder.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { FileEntries, FileEntry } from "../../model/files.ts";
import { ignoreMissing } from "../../runtime/system-error.ts";
import type { ExecutorContext, Observation, TaskFiles, TaskLaunch } from "../contract.ts";
import { asFileName, isId, namesIn } from "../logs/layout.ts";
import { workingDirOf } from "./launch.ts";

type Reporter = (observation: Observation) => void;

export interface WorkspaceHost {
  start(task: TaskLaunch): Promise<void>;
  /** Returns undefined unless the task runs. */
  workingDirOf(taskId: string): Promise<string | undefined>;
}

/** Gives tasks their files, and keeps their outputs until they are saved. A server that is down loses none. */
export class LocalWorkspaces implements TaskFiles {
  readonly #root: string;
  readonly #waiting = new Map<string, TaskLaunch>();
  /** The tasks that have a folder. */
  readonly #ids = new Set<string>();
  readonly #removals = new Set<Promise<void>>();
  #report: Reporter | undefined;

  constructor(
    private readonly context: ExecutorContext,
    private readonly host: WorkspaceHost,
  ) {
    this.#root = join(context.dataDir, "work");
  }

  /** Gives a reporter that passes everything on, and adds which outputs are ready. */
  watch(report: Reporter): Reporter {
    this.#report = report;
    for (const name of namesIn(this.#root)) {
      if (!isId(name)) this.#removeLater(join(this.#root, name));
      else if (this.#ids.add(name) && existsSync(this.#path(name, "ended")))
        report({ type: "outputsReady", taskId: name });
    }
    return (observation) => {
      const isReady = observation.type === "taskEnded" && this.#end(observation.taskId);
      report(observation);
      if (isReady) report({ type: "outputsReady", taskId: observation.taskId });
    };
  }

  /** Keeps the task from starting until its files have come. */
  expect(task: TaskLaunch): void {
    this.#waiting.set(task.id, task);
    this.#report?.({ type: "filesWanted", taskId: task.id });
  }

  async provide(taskId: string, entries: FileEntries): Promise<void> {
    const task = this.#waiting.get(taskId);
    if (!task) return;
    const within = task.workingDir === undefined || isAbsolute(task.workingDir) ? "." : task.workingDir;
    const workingDir = hasOwnFolder(task) ? this.#path(taskId, "files", within) : workingDirOf(task);
    if (!this.#isWhole(taskId)) await this.#fill(task, workingDir, entries);
    if (this.#waiting.has(taskId)) await this.host.start({ ...task, workingDir });
    else await this.release(taskId);
    this.#waiting.delete(taskId);
  }

  async *read(taskId: string, path: string): AsyncGenerator<FileEntry> {
    const kept = await readFile(this.#path(taskId, "outputs-from"), "utf8").catch(ignoreMissing);
    const workingDir = kept ?? (await this.#runningIn(taskId));
    yield* readPath(resolve(workingDir, path), path);
  }

  async write(taskId: string, folder: string, entries: FileEntries): Promise<void> {
    await writeFolder(resolve(await this.#runningIn(taskId), folder), entries);
  }

  async release(taskId: string): Promise<void> {
    this.#discard(taskId);
  }

  async purge(jobId: string): Promise<void> {
    for (const id of this.#ids) if (id.startsWith(`${jobId}-`)) this.#discard(id);
    await Promise.all(this.#removals);
  }

  async close(): Promise<void> {
    await Promise.all(this.#removals);
  }

  /** The folder gets its name only when it is whole, so a task never starts on a part of its files. */
  async #fill({ id, workspace }: TaskLaunch, workingDir: string, entries: FileEntries): Promise<void> {
    const draft = this.#spareName();
    this.#discard(id);
    try {
      await mkdir(draft, { recursive: true, mode: 0o700 });
      await writeFolder(join(draft, "files"), entries);
      if (workspace?.outputs.length) await writeFile(join(draft, "outputs-from"), workingDir, { flush: true });
      await rename(draft, this.#path(id));
      this.#ids.add(id);
    } catch (error) {
      this.#removeLater(draft);
      throw error;
    }
  }

  /** The files are not synced, so those from before the machine last started may be damaged. */
  #isWhole(taskId: string): boolean {
    return this.#ids.has(taskId) && statSync(this.#path(taskId)).mtimeMs > Date.now() - uptime() * 1000;
  }

  /** Says whether the task has outputs. This is done before its end is reported, and so before that is forgotten. */
  #end(taskId: string): boolean {
    this.#waiting.delete(taskId);
    if (!this.#ids.has(taskId)) return false;
    const hasOutputs = existsSync(this.#path(taskId, "outputs-from"));
    try {
      if (hasOutputs) writeFileSync(this.#path(taskId, "ended"), "");
      else this.#discard(taskId);
    } catch (error) {
      this.#warn(error);
    }
    return hasOutputs;
  }

  #discard(taskId: string): void {
    if (!this.#ids.has(taskId)) return;
    const spare = this.#spareName();
    if (existsSync(this.#path(taskId))) renameSync(this.#path(taskId), spare);
    this.#ids.delete(taskId);
    this.#removeLater(spare);
  }

  #removeLater(folder: string): void {
    const removal: Promise<void> = removeFolder(folder)
      .catch((error) => this.#warn(error))
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }

  async #runningIn(taskId: string): Promise<string> {
    const workingDir = await this.host.workingDirOf(taskId);
    if (workingDir === undefined) throw new MusterError("Conflict", "the task is not running, and its files are gone");
    return workingDir;
  }

  #path(taskId: string, ...parts: string[]): string {
    return join(this.#root, asFileName(taskId), ...parts);
  }

  /** No task has such a name, so the next server removes whatever is left under it. */
  #spareName(): string {
    return join(this.#root, `spare.${randomUUID()}`);
  }

  #warn(error: unknown): void {
    this.context.log.warn({ cause: messageOf(error) }, "cannot tidy a task's working directory");
  }
}

/** A task that only has outputs runs where it would without them, unless others would write theirs there too. */
export function hasOwnFolder({ workspace, caller }: TaskLaunch): boolean {
  return workspace !== undefined && (workspace.hasFiles || workspace.isArray || !caller);
}
