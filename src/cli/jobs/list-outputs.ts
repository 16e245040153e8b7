import type { MusterClient } from "../../client/client.ts";
import { showBytes } from "../../model/files.ts";
import { LIMITS } from "../../model/limits.ts";
import type { OutputEntry } from "../../model/schemas/files.ts";
import { type Cell, TextTable } from "../output/table.ts";
import { print } from "../output/terminal.ts";
import { type CopyOptions, sideOf, type TaskPath } from "./copy.ts";

/** Prints a folder of a job's saved outputs. */
export async function listOutputs(client: MusterClient, from: TaskPath, options: CopyOptions): Promise<void> {
  const { job, task } = await sideOf(client, from, options);
  const query = { path: from.path, task, attempt: options.attempt, limit: LIMITS.pageSize };
  const rows: Cell[][] = [["SIZE", "FILES", "NAME"]];
  let cursor: string | undefined;
  do {
    const { items, next } = await client.files.listOutputs(job.metadata.id, { ...query, cursor });
    rows.push(...items.map(rowOf));
    cursor = next;
  } while (cursor !== undefined);
  print(new TextTable().lines(rows));
}

function rowOf({ name, type, bytes, files, target }: OutputEntry): Cell[] {
  if (type === "link") return [undefined, undefined, `${name} -> ${target}`];
  return [showBytes(bytes), files, type === "folder" ? `${name}/` : name];
}
