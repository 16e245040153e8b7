// Muster used to save only the last MiB of a pod's log, in `logs/JOB/TASK.log`: a header line, `OFFSET whole` or
// `OFFSET partial`, and then the bytes. This migration turns each of those tails into an ordinary copy. A tail is deleted
// only once its copy is on the disk, so the migration is safe to cut short, and the next connection goes on with it.
import { readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf } from "../../../model/errors.ts";
import type { Logger } from "../../../runtime/logger.ts";
import type { TaskRef } from "../../contract.ts";
import { logSeries, makeFolder, namesIn, segmentAt } from "../../logs/layout.ts";
import type { PodView } from "../cache/pod-view.ts";
import { inParallel } from "../requests.ts";
import { loadCursor, saveCursor } from "./cursor.ts";
import { type CopyFiles, cursorPath } from "./files.ts";
import type { LogKeeper } from "./keeper.ts";

const HEADER = /^(\d+) (whole|partial)$/;
const AT_ONCE = 16;

interface Tail {
  readonly offset: number;
  readonly data: Buffer;
  /** True if the tail reaches to the task's end. */
  readonly isWhole: boolean;
}

interface MigrationContext {
  readonly dataDir: string;
  readonly files: CopyFiles;
  readonly keeper: Pick<LogKeeper, "save" | "removeTask">;
  readonly podOf: (id: string) => PodView | undefined;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** Call this once the cluster's pods have been listed. It never rejects: a tail that cannot be converted stays. */
export async function migrateLogTails(context: MigrationContext): Promise<void> {
  const { dataDir, log, signal } = context;
  const root = join(dataDir, "logs");
  const silentNodes = new Set<string | undefined>();
  const warn = (path: string, error: unknown): void =>
    log.warn({ path, cause: messageOf(error) }, "cannot convert a log that an earlier version saved");
  const list = (folder: string): string[] => {
    try {
      return namesIn(folder);
    } catch (error) {
      warn(folder, error);
      return [];
    }
  };
  await inParallel(
    list(root),
    async (jobId) => {
      for (const name of list(join(root, jobId))) {
        if (signal.aborted) return;
        const path = join(root, jobId, name);
        try {
          // A file with any other name is a draft that a crash left behind.
          if (name.endsWith(".log")) await convert(context, { id: name.slice(0, -4), jobId }, path, silentNodes);
          await rm(path);
        } catch (error) {
          if (!signal.aborted) warn(path, error);
        }
      }
      await removeIfEmpty(join(root, jobId));
    },
    AT_ONCE,
  );
  await removeIfEmpty(root);
}

async function convert(
  { files, keeper, podOf, signal }: MigrationContext,
  task: TaskRef,
  path: string,
  silentNodes: Set<string | undefined>,
): Promise<void> {
  const tail = parseTail(await readFile(path));
  if (!tail) return;
  const { offset, data, isWhole } = tail;
  const stem = files.stem(task);
  if (offset > 0 || !isWhole) {
    // The tail lacks a part of the log, which the kubelet may still have.
    const pod = podOf(task.id);
    if (pod && !silentNodes.has(pod.node) && (await keeper.save(task, pod)) === "silent") silentNodes.add(pod.node);
    signal.throwIfAborted();
    if (loadCursor(cursorPath(stem)).atUs > 0) return;
  }
  await keeper.removeTask(task);
  const segment = segmentAt(logSeries(stem), offset, { from: 0 });
  makeFolder(dirname(segment.path));
  await writeFile(segment.path, data, { mode: 0o600, flush: true });
  if (isWhole) saveCursor(cursorPath(stem), { atUs: 0, offset: 0, isSpent: true, isFinal: true });
}

function parseTail(content: Buffer): Tail | undefined {
  const newline = content.indexOf("\n");
  const [, offset, state] = HEADER.exec(content.toString("latin1", 0, newline)) ?? [];
  if (offset === undefined) return undefined;
  return { offset: Number(offset), isWhole: state === "whole", data: content.subarray(newline + 1) };
}

function removeIfEmpty(folder: string): Promise<void> {
  return rmdir(folder).catch(() => undefined);
}
