import { MusterError } from "../../model/errors.ts";
import {
  entryPath,
  FILE_LIMITS,
  type FileEntries,
  largestOf,
  placedAt,
  type Sized,
  showBytes,
} from "../../model/files.ts";
import { plural, quote } from "../../model/wording.ts";
import type { ChunkWriter } from "./chunk-writer.ts";
import { TreeBuilder } from "./tree-builder.ts";

/** How many bytes may be saved of one task, and how many more for its user. */
export interface Room {
  readonly task: number;
  readonly user: number;
}

export interface Gathered {
  readonly builder: TreeBuilder;
  /** A sentence for each output that the task did not make. */
  readonly missing: string[];
  /** A sentence for each other reason that something was not saved. */
  readonly faults: string[];
}

/** Stores as much of a task's outputs as can be read and has room. It throws only what another try may mend. */
export async function gatherOutputs(
  writer: ChunkWriter,
  paths: readonly string[],
  read: (path: string) => FileEntries,
  room: Room,
): Promise<Gathered> {
  const builder = new TreeBuilder(writer);
  const [missing, faults, unreadable]: [string[], string[], string[]] = [[], [], []];
  const tooLarge: Sized[] = [];
  const gather = async (path: string): Promise<void> => {
    for await (const entry of placedAt(entryPath(path), read(path))) {
      if (builder.entries.length + tooLarge.length + unreadable.length >= FILE_LIMITS.entries) {
        return void faults.push(
          `only the first ${FILE_LIMITS.entries} files and folders were saved, up to ${quote(entry.path)}`,
        );
      }
      if (entry.type === "unreadable") unreadable.push(`${quote(entry.path)} could not be read: ${entry.cause}`);
      else if (entry.type !== "file" || builder.bytes + entry.size <= Math.min(room.task, room.user))
        await builder.add(entry);
      else if (!builder.has(entry.path)) tooLarge.push({ path: entry.path, size: entry.size });
    }
  };
  // An output inside another goes first, since it may be a link, which is followed only where it is named.
  for (const path of paths.toSorted((a, b) => b.length - a.length)) {
    await gather(path).catch((error: unknown) => {
      if (!(error instanceof MusterError) || !["NotFound", "Conflict", "Invalid"].includes(error.code)) throw error;
      if (error.code === "NotFound") missing.push(`its output ${quote(path)} is missing`);
      else faults.push(`its output ${quote(path)} could not be saved: ${error.message}`);
    });
  }
  if (unreadable[0]) faults.push(unreadable[0] + (unreadable[1] ? `, nor could ${unreadable.length - 1} more` : ""));
  if (tooLarge.length > 0) faults.push(whyLeftOut(tooLarge, room, writer.owner));
  return { builder, missing, faults };
}

function whyLeftOut(files: readonly Sized[], room: Room, owner: string): string {
  const limit =
    room.task <= room.user
      ? `a task's outputs may be at most ${showBytes(room.task)}`
      : `${owner} had room for only ${showBytes(room.user)} more`;
  return `${limit}, so ${plural(files.length, "file")} could not be saved; the largest are ${largestOf(files)}`;
}
