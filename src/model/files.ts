// Files as they travel between a user's folder, the blob store and a task.
import { MusterError } from "./errors.ts";
import { showSize, UNIT } from "./quantity.ts";
import { list, plural, quote } from "./wording.ts";

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/**
 * One thing in a stream of files. A path is relative, with "/" between its parts and no "." or "..", and "" is the file
 * or folder that the stream is of. A file's content can be read only until the next entry is asked for.
 */
export type FileEntry = { readonly path: string } & (
  | { readonly type: "folder" }
  | { readonly type: "file"; readonly size: number; readonly mode: number; readonly content: Bytes }
  | { readonly type: "link"; readonly target: string }
  /** A second name for a file that came earlier in the stream. */
  | { readonly type: "hardLink"; readonly original: string }
  /** Something that is there and cannot be read. The cause can be shown to the user. */
  | { readonly type: "unreadable"; readonly cause: string }
);

export type FileEntries = AsyncIterable<FileEntry> | Iterable<FileEntry>;

export const TAR = "application/x-tar";

/** A file is stored, and sent, in chunks of this size. Each is known by its SHA-256. */
export const CHUNK_BYTES = 8 * 2 ** 20;

/** Bounds that no configuration changes. docs/files.md states them. */
export const FILE_LIMITS = {
  /** The files, folders and links of one snapshot, or of one task's outputs. */
  entries: 200_000,
  pathLength: 4_096,
  /** The characters in all the paths of one of those, with what their links lead to. */
  pathsLength: 32 * 2 ** 20,
  outputs: 32,
  inputs: 64,
  listingBytes: 64 * 2 ** 20,
} as const;

const LARGEST_NAMED = 5;

export interface Sized {
  readonly path: string;
  readonly size: number;
}

export function showBytes(bytes: number): string {
  return bytes < 1024 ? plural(bytes, "byte") : showSize(BigInt(bytes) * UNIT);
}

export function totalSize(files: readonly Pick<Sized, "size">[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

export function largestOf(files: readonly Sized[]): string {
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, LARGEST_NAMED);
  return list(largest.map(({ path, size }) => `${quote(path)} (${showBytes(size)})`));
}

/** Throws if the files are more than a snapshot may hold. */
export function checkSnapshotSize(files: readonly Sized[], mostBytes: number): void {
  const bytes = totalSize(files);
  if (bytes <= mostBytes) return;
  const fault = `the files are ${showBytes(bytes)}, and a snapshot may be at most ${showBytes(mostBytes)}`;
  throw new MusterError("TooLarge", `${fault}; the largest are ${largestOf(files)}. Name them in .musterignore`);
}

/** Returns the path as an entry has it. One that is absolute loses its first "/", as it does in tar. */
export function entryPath(written: string): string {
  const parts = written.split("/").filter((part) => part !== "" && part !== ".");
  const refuse = (why: string): MusterError => new MusterError("Invalid", `the path ${quote(written)} ${why}`);
  if (leadsUp(written)) throw refuse('has "..", which may lead out of its folder');
  if (written.includes("\0")) throw refuse("has a NUL character");
  if (written.length > FILE_LIMITS.pathLength) throw refuse(`is longer than ${FILE_LIMITS.pathLength} characters`);
  return parts.join("/");
}

export function leadsUp(path: string): boolean {
  return path.split("/").includes("..");
}

export function joinPaths(...paths: readonly string[]): string {
  return paths.filter(Boolean).join("/");
}

/** Returns the name that a copy of the path gets. It is "" for "." and the like, whose contents are copied. */
export function lastPart(path: string): string {
  const name = path.split("/").findLast(Boolean) ?? "";
  return name === "." || name === ".." ? "" : name;
}

/** Returns what the path is called within the folder, or undefined if it is outside. */
export function pathWithin(folder: string, path: string): string | undefined {
  if (folder === "" || path === folder) return path.slice(folder.length);
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : undefined;
}

/** The folders that hold the path, outermost first. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export async function* renamed(entries: FileEntries, rename: (path: string) => string): AsyncGenerator<FileEntry> {
  for await (const entry of entries) {
    const moved = { ...entry, path: rename(entry.path) };
    yield moved.type === "hardLink" ? { ...moved, original: rename(moved.original) } : moved;
  }
}

/** Moves a stream of files to a path. */
export function placedAt(path: string, entries: FileEntries): AsyncGenerator<FileEntry> {
  return renamed(entries, (within) => joinPaths(path, within));
}
