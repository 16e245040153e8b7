import { MusterError } from "../../model/errors.ts";
import {
  entryPath,
  FILE_LIMITS,
  type FileEntries,
  type FileEntry,
  largestOf,
  leadsUp,
  pathWithin,
  placedAt,
  type Sized,
  showBytes,
} from "../../model/files.ts";
import { plural, quote } from "../../model/wording.ts";
import type { ChunkWriter } from "./chunk-writer.ts";
import { linkDestination } from "./saved-tree.ts";
import { TreeBuilder } from "./tree-builder.ts";

/** Each takes a read of its own. More than this are a data set, and no result. */
const MOST_LINKS_FOLLOWED = 100;

type Link = Extract<FileEntry, { type: "link" }>;

/** Stores as much of a task's outputs as can be read and has room. It throws only what another try may mend. */
export class OutputGatherer {
  readonly builder: TreeBuilder;
  /** A sentence for each output that the task did not make. */
  readonly missing: string[] = [];
  /** A sentence for each other reason that something was not saved. */
  readonly faults: string[] = [];
  readonly #unreadable: string[] = [];
  readonly #overTask: Sized[] = [];
  readonly #overUser: Sized[] = [];
  /** By path, as the task would write it. */
  readonly #outwardLinks = new Map<string, Link>();
  #seen = 0;

  constructor(
    private readonly writer: ChunkWriter,
    private readonly read: (path: string) => FileEntries,
    private readonly mostBytes: number,
  ) {
    this.builder = new TreeBuilder(writer);
  }

  async gather(paths: readonly string[]): Promise<void> {
    const roots = paths.filter((path) => !leadsUp(path)).map(entryPath);
    // An output inside another goes first, since it may be a link, which is followed where it is named.
    for (const path of paths.toSorted((a, b) => b.length - a.length)) await this.#gatherPath(path, roots);
    const unsaved = await this.#followLinks();
    this.faults.push(
      ...firstOf(this.#unreadable, "nor could"),
      ...firstOf(unsaved, "as do"),
      ...whyLeftOut(this.#overTask, `a task's outputs may be at most ${showBytes(this.mostBytes)}`),
      ...whyLeftOut(this.#overUser, `${this.writer.owner} has no more room`),
    );
  }

  async #gatherPath(path: string, roots: readonly string[]): Promise<void> {
    const noteFault = ({ code, message }: MusterError): void => {
      if (code === "NotFound") this.missing.push(`its output ${quote(path)} is missing`);
      else this.faults.push(`its output ${quote(path)} could not be saved: ${message}`);
    };
    for await (const entry of untilLastingFault(() => placedAt(entryPath(path), this.read(path)), noteFault)) {
      const excess =
        this.#seen++ < FILE_LIMITS.entries ? this.builder.layout.excess : `${FILE_LIMITS.entries} files and folders`;
      if (excess) {
        const saved = `only the first ${excess} were saved`;
        return void this.faults.push(`${saved}, up to ${quote(entry.path)}`);
      }
      if (entry.type !== "link" || leadsInto(roots, entry)) await this.#take(entry);
      else this.#outwardLinks.set(path.startsWith("/") ? `/${entry.path}` : entry.path, entry);
    }
  }

  /** What such a link leads to goes with the task, so a file is saved in the link's place. It names the other links. */
  async #followLinks(): Promise<string[]> {
    const unsaved: string[] = [];
    for (const [at, [path, link]] of [...this.#outwardLinks].entries()) {
      let isFile = false;
      for await (const entry of at < MOST_LINKS_FOLLOWED ? untilLastingFault(() => this.read(path)) : []) {
        if (entry.type === "file") await this.#take({ ...entry, path: link.path });
        isFile = entry.type === "file";
        break;
      }
      if (!isFile && (await this.builder.add(link)))
        unsaved.push(`the link ${quote(path)} leads out of the outputs, to ${quote(link.target)}`);
    }
    return unsaved;
  }

  async #take(entry: FileEntry): Promise<void> {
    const { builder, writer } = this;
    const { path } = entry;
    if (entry.type === "unreadable") this.#unreadable.push(`${quote(path)} could not be read: ${entry.cause}`);
    else if (entry.type !== "file") await builder.add(entry);
    else if (builder.has(path)) return;
    else if (builder.bytes + entry.size > this.mostBytes) this.#overTask.push({ path, size: entry.size });
    else if (await writer.claimRoom(entry.size)) await builder.add(entry);
    else this.#overUser.push({ path, size: entry.size });
  }
}

function leadsInto(roots: readonly string[], link: Link): boolean {
  const destination = linkDestination(link);
  if (destination.startsWith("/") || leadsUp(destination)) return false;
  return roots.some((root) => pathWithin(root, destination) !== undefined);
}

/** Only the executor's own refusal is final. A file that breaks off, or a store that fails, must be tried again. */
async function* untilLastingFault(
  read: () => FileEntries,
  tell?: (fault: MusterError) => void,
): AsyncGenerator<FileEntry> {
  try {
    yield* read();
  } catch (error) {
    if (!(error instanceof MusterError) || !["NotFound", "Conflict", "Invalid"].includes(error.code)) throw error;
    tell?.(error);
  }
}

function firstOf([first, ...others]: readonly string[], likewise: string): string[] {
  return first === undefined ? [] : [others.length > 0 ? `${first}, ${likewise} ${others.length} more` : first];
}

function whyLeftOut(files: readonly Sized[], limit: string): string[] {
  if (files.length === 0) return [];
  return [`${limit}, so ${plural(files.length, "file")} could not be saved; the largest are ${largestOf(files)}`];
}
