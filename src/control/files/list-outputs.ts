import { entryPath, joinPaths, lastPart } from "../../model/files.ts";
import type { OutputEntry, OutputListQuery } from "../../model/schemas/files.ts";
import type { Page } from "../../model/schemas/requests.ts";
import { inSlices } from "../../runtime/slices.ts";
import { mapInSteps } from "../../runtime/steps.ts";
import type { FileDeps } from "./chunk-store.ts";
import type { ChosenEntry, TaskEntries } from "./outputs.ts";

/** Numbers in names are padded to this length, so that `step-9` sorts before `step-10`. */
const DIGITS = 16;

/** Gives a page of what is directly in the folder that the entries are named from, folders first. A file lists itself. */
export async function listFolder(
  { clock }: Pick<FileDeps, "clock">,
  chosen: AsyncIterable<TaskEntries>,
  { path, limit, cursor: offset = 0, count }: OutputListQuery,
): Promise<Page<OutputEntry>> {
  const root = entryPath(path);
  const children = new Map<string, OutputEntry>();
  for await (const { task, entries } of chosen) {
    const add = (entry: ChosenEntry): void => {
      if (entry.path === "") return;
      const name = firstPart(entry.path);
      const child = children.get(name) ?? childFor(root, task, entry);
      children.set(name, child);
      if (entry.type !== "file") return;
      child.bytes += entry.size;
      if (child.files !== undefined) child.files++;
    };
    await inSlices(clock, mapInSteps(entries, add));
  }
  const keyed = await inSlices(
    clock,
    mapInSteps(children.values(), (child) => ({ child, key: orderOf(child) })),
  );
  const total = keyed.length;
  const items = keyed
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .slice(offset, offset + limit)
    .map(({ child }) => child);
  const position = { offset, total, previous: offset > limit ? `${offset - limit}` : undefined };
  return { items, next: offset + limit < total ? `${offset + limit}` : undefined, ...(count && { position }) };
}

function childFor(root: string, task: string, entry: ChosenEntry): OutputEntry {
  const [name, savedName] = [firstPart(entry.path), firstPart(entry.savedAs)];
  // What was renamed to make way for another rank's can be had only from its own task.
  const isRenamed = name !== (savedName || lastPart(root));
  const child = { name, path: joinPaths(root, savedName), task: isRenamed ? task : undefined, bytes: 0 };
  if (name !== entry.path || entry.type === "folder") return { ...child, type: "folder", files: 0 };
  return entry.type === "link" ? { ...child, type: "link", target: entry.target } : { ...child, type: "file" };
}

function firstPart(path: string): string {
  return path.split("/", 1)[0] ?? "";
}

function orderOf({ type, name }: OutputEntry): string {
  const plain = name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(DIGITS, "0"));
  return `${type === "folder" ? 0 : 1}${plain}\0${name}`;
}
