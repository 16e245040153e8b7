import { statSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import type { MusterClient } from "../../client/client.ts";
import { readPath } from "../../files/read-folder.ts";
import { fromTar, toTar } from "../../files/tar.ts";
import { writeFolder } from "../../files/write-folder.ts";
import { MusterError } from "../../model/errors.ts";
import {
  type FileEntries,
  type FileEntry,
  joinPaths,
  lastPart,
  pathWithin,
  placedAt,
  renamed,
  showBytes,
} from "../../model/files.ts";
import type { Job } from "../../model/schemas/job.ts";
import { list, plural, quote } from "../../model/wording.ts";
import { note } from "../output/terminal.ts";
import { TransferProgress } from "../output/transfer-progress.ts";
import { taskTotal } from "./progress.ts";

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
  const job = await client.get("jobs", from.job);
  const { id } = job.metadata;
  const { task, attempt, snapshot } = options;
  const { path } = from;
  const isLive = !snapshot && attempt === undefined && (await isRunning(client, job, task));
  const isPerTask = !snapshot && !isLive && job.spec.gang === "none" && task === undefined;
  const { files } = client;
  const stored = snapshot ? files.snapshotOf(id) : files.outputs(id, { path, task, attempt });
  const progress = new TransferProgress();
  progress.begin("copying");
  const tally = new Tally();
  try {
    const entries = tally.of(
      withoutOutwardLinks(fromTar(progress.counting(isLive ? files.copyFromTask(id, { path, task }) : stored))),
    );
    const name = isPerTask ? "" : lastPart(path);
    const isInto =
      name === "" || destination.endsWith("/") || statSync(destination, { throwIfNoEntry: false })?.isDirectory();
    const rename = (old: string): string => joinPaths(basename(destination), pathWithin(name, old) ?? old);
    await (isInto ? writeFolder(destination, entries) : writeFolder(dirname(destination), renamed(entries, rename)));
    const tasks = isPerTask ? ` of ${tally.tops.size} of ${plural(taskTotal(job), "task")}` : "";
    note(`copied ${tally}${tasks} to ${isInto ? join(destination, name) : destination}`);
  } finally {
    progress.end();
  }
}

export async function upload(client: MusterClient, source: string, to: TaskPath, { task }: CopyOptions): Promise<void> {
  if (!statSync(source, { throwIfNoEntry: false })) throw new MusterError("NotFound", `there is no ${quote(source)}`);
  const job = await client.get("jobs", to.job);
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

/** A link that leads out of the copy would mean something else on this machine, and a program might write through it. */
async function* withoutOutwardLinks(entries: FileEntries): AsyncGenerator<FileEntry> {
  const skipped: string[] = [];
  for await (const entry of entries) {
    const isOutward = entry.type === "link" && leadsOut(entry.path, entry.target);
    if (isOutward) skipped.push(`${quote(entry.path)} (to ${quote(entry.target)})`);
    else yield entry;
  }
  if (skipped.length > 0) note(`warning: links that lead out of the copy were left out: ${list(skipped)}`, "yellow");
}

/** A ".." after a name may pass through another link, so only those at the start are followed. */
function leadsOut(path: string, target: string): boolean {
  const [up = ""] = /^(\.\.?(\/+|$))*/.exec(target) ?? [];
  const parts = [...posix.join(posix.dirname(path), up).split("/"), ...target.slice(up.length).split("/")];
  return posix.isAbsolute(target) || parts.includes("..");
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
