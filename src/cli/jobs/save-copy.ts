import { createWriteStream, lstatSync, statSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { writeFolder } from "../../files/write-folder.ts";
import { MusterError } from "../../model/errors.ts";
import { type FileEntries, type FileEntry, leadsUp, renamed } from "../../model/files.ts";
import { list, quote } from "../../model/wording.ts";
import { note } from "../output/terminal.ts";

export interface CopySource {
  /** What the paths of the entries start with. It is "" for the contents of a folder. */
  readonly name: string;
  /** True if each task's files are in a folder of their own. */
  readonly isPerTask: boolean;
}

/** Puts what was fetched at the destination as `cp` would, and says where that is, unless it was printed. */
export async function saveCopy(
  fetched: FileEntries,
  source: CopySource,
  destination: string,
): Promise<string | undefined> {
  const { name } = source;
  if (destination === "-") return void (await pipeline(oneFile(fetched, destination), process.stdout, { end: false }));
  const entries = withoutOutwardLinks(fetched, source);
  const isFolder = destination.endsWith("/") || statSync(destination, { throwIfNoEntry: false })?.isDirectory();
  // A device, a pipe or a link that is named is written to, and must not be replaced.
  if (!isFolder && lstatSync(destination, { throwIfNoEntry: false })?.isFile() === false) {
    const content = oneFile(entries, destination);
    const first = await content.next();
    const sink = createWriteStream(destination);
    if (!first.done) sink.write(first.value);
    await pipeline(content, sink);
  } else if (isFolder || name === "") {
    await writeFolder(destination, entries);
    return join(destination, name);
  } else {
    // A gang's later ranks may add to the name.
    const rename = (path: string): string =>
      basename(destination) + (path.startsWith(name) ? path.slice(name.length) : `/${path}`);
    await writeFolder(dirname(destination), renamed(entries, rename));
  }
  return destination;
}

async function* oneFile(entries: FileEntries, destination: string): AsyncGenerator<Uint8Array> {
  let isFirst = true;
  for await (const entry of entries) {
    if (entry.type !== "file" || !isFirst) {
      const which = isFirst ? "is no file" : "is a second; name a task with --task";
      throw new MusterError("Invalid", `${quote(destination)} takes one file, and ${quote(entry.path)} ${which}`);
    }
    isFirst = false;
    yield* entry.content;
  }
}

/** A link that leads out of the copy would mean something else on this machine, and a program might write through it. */
async function* withoutOutwardLinks(entries: FileEntries, { name, isPerTask }: CopySource): AsyncGenerator<FileEntry> {
  const skipped: string[] = [];
  for await (const entry of entries) {
    const within = name !== "" || isPerTask ? entry.path.replace(/^[^/]*\/?/, "") : entry.path;
    const isOutward = entry.type === "link" && (within === "" || leadsOut(within, entry.target));
    if (isOutward) skipped.push(`${quote(entry.path)} (to ${quote(entry.target)})`);
    else yield entry;
  }
  if (skipped.length > 0) note(`warning: links that lead out of the copy were left out: ${list(skipped)}`, "yellow");
}

/** A ".." after a name may pass through another link, so only those at the start are followed. */
function leadsOut(path: string, target: string): boolean {
  const [up = ""] = /^(\.\.?(\/+|$))*/.exec(target) ?? [];
  return posix.isAbsolute(target) || leadsUp(posix.join(posix.dirname(path), up)) || leadsUp(target.slice(up.length));
}
