import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { MusterClient } from "../../client/client.ts";
import { readPath } from "../../files/read-folder.ts";
import { fromTar, toTar } from "../../files/tar.ts";
import { MusterError } from "../../model/errors.ts";
import { type FileEntries, type FileEntry, lastPart, placedAt, showBytes } from "../../model/files.ts";
import type { Job } from "../../model/schemas/job.ts";
import { plural, quote } from "../../model/wording.ts";
import { exitCodeFor, UsageError } from "../exit.ts";
import { note } from "../output/terminal.ts";
import { TransferProgress } from "../output/transfer-progress.ts";
import { taskTotal } from "./progress.ts";
import { saveCopy } from "./save-copy.ts";
import { targetOf } from "./target.ts";

export interface TaskPath {
  readonly job: string;
  readonly path: string;
}

export interface CopyOptions {
  readonly task?: string;
  readonly attempt?: number;
  readonly snapshot?: boolean;
}

export async function download(
  client: MusterClient,
  from: TaskPath,
  destination: string,
  options: CopyOptions,
): Promise<void> {
  const { job, task } = await sideOf(client, from, options);
  const { id } = job.metadata;
  const { attempt, snapshot } = options;
  if (snapshot && task !== undefined) throw new UsageError(`--snapshot is of a whole job, and ${from.job} is one task`);
  const { path } = from;
  const isLive = !snapshot && attempt === undefined && (await isRunning(client, job, task));
  const isPerTask = !snapshot && !isLive && job.spec.gang === "none" && task === undefined;
  // The file that is being written is removed on the way out.
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) process.once(name, () => interrupted.abort(name));
  const { signal } = interrupted;
  const { files } = client;
  const stored = snapshot ? files.snapshotOf(id, signal) : files.outputs(id, { path, task, attempt }, signal);
  const progress = new TransferProgress();
  progress.begin("copying");
  const tally = new Tally();
  try {
    const bytes = progress.counting(isLive ? files.copyFromTask(id, { path, task }, signal) : stored);
    const source = { name: isPerTask ? "" : lastPart(path), isPerTask };
    const place = await saveCopy(tally.of(fromTar(bytes)), source, destination);
    const tasks = isPerTask ? ` of ${tally.tops.size} of ${plural(taskTotal(job), "task")}` : "";
    const first = isLive && task === undefined && taskTotal(job) > 1 ? " from the first task that still runs" : "";
    if (place !== undefined) note(`copied ${tally}${tasks}${first} to ${place}`);
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = exitCodeFor(signal.reason);
  } finally {
    progress.end();
  }
}

export async function upload(client: MusterClient, source: string, to: TaskPath, options: CopyOptions): Promise<void> {
  if (!statSync(source, { throwIfNoEntry: false })) throw new MusterError("NotFound", `there is no ${quote(source)}`);
  const { job, task } = await sideOf(client, to, options);
  if (task === undefined && (job.status.tasks.Bound ?? 0) > 1) {
    throw new MusterError("Invalid", `job ${job.metadata.name} has several running tasks; name one with --task`);
  }
  const name = lastPart(source);
  const progress = new TransferProgress();
  let tally = new Tally();
  const archive = (): AsyncIterable<Uint8Array> => {
    tally = new Tally();
    progress.begin("copying");
    return progress.counting(toTar(tally.of(placedAt(name, readPath(resolve(source), source)))));
  };
  await client.files
    .copyIntoTask(job.metadata.id, archive, { path: to.path, name, task })
    .finally(() => progress.end());
  note(`copied ${tally}`);
}

/** Whether the copy is from a running task. Of an array that is only so if one task is meant. */
async function isRunning(client: MusterClient, job: Job, task: string | undefined): Promise<boolean> {
  const { metadata, spec, status } = job;
  if (!status.tasks.Bound) return false;
  if (task === undefined && (spec.gang !== "none" || taskTotal(job) === 1)) return true;
  if (task === undefined && !spec.outputs)
    throw new MusterError("Invalid", `job ${metadata.name} is an array; name a task with --task`);
  if (task === undefined) return false;
  for await (const each of client.all("tasks", { job: metadata.id, state: "Bound" }))
    if (each.metadata.name === task) return true;
  return false;
}

/** An index is enough in a job of one group. */
export async function sideOf(
  client: MusterClient,
  side: TaskPath,
  options: CopyOptions,
): Promise<{ job: Job; task?: string }> {
  const { job: reference, task } = await targetOf(client, side.job, options.task);
  const job = await client.get("jobs", reference);
  const { groups } = job.spec;
  return { job, task: groups.length === 1 && /^\d+$/.test(task ?? "") ? `${groups[0]?.name}-${Number(task)}` : task };
}

/** Counts the files that pass. */
class Tally {
  /** The first parts of their paths. */
  readonly tops = new Set<string | undefined>();
  #files = 0;
  #bytes = 0;

  async *of(entries: FileEntries): AsyncGenerator<FileEntry> {
    for await (const entry of entries) {
      this.tops.add(entry.path.split("/", 1)[0]);
      if (entry.type !== "folder") this.#files++;
      if (entry.type === "file") this.#bytes += entry.size;
      yield entry;
    }
  }

  toString(): string {
    return `${plural(this.#files, "file")} (${showBytes(this.#bytes)})`;
  }
}
