// Streams of files as tar archives, which is how they cross HTTP and enter a container.
import { extract, type Header, pack } from "tar-stream";
import { MusterError, messageOf } from "../model/errors.ts";
import { type Bytes, entryPath, type FileEntries, type FileEntry } from "../model/files.ts";
import { quote } from "../model/wording.ts";

/** Most files are small, and each write to a socket has a price. */
const PIECE_BYTES = 256 * 1024;
const END = Buffer.alloc(1024);
const NOT_WHOLE = "this is not a whole tar archive";

interface Sink {
  write(data: Uint8Array): boolean;
  readonly destroyed: boolean;
  on(event: "drain" | "close", listener: () => void): unknown;
  off(event: "drain" | "close", listener: () => void): unknown;
}

/** Throws at an entry that is unreadable, since an archive has no way to say so. The entry "" is left out. */
export async function* toTar(entries: FileEntries): AsyncGenerator<Uint8Array> {
  const archive = pack();
  const fill = async (): Promise<void> => {
    for await (const entry of entries) {
      if (entry.type === "unreadable")
        throw new MusterError("Conflict", `cannot read ${quote(entry.path)}: ${entry.cause}`);
      if (entry.path === "") continue;
      await new Promise<void>((resolve, reject) => {
        const sink = archive.entry(headerOf(entry), (error) => (error ? reject(error) : resolve()));
        sink.on("error", reject);
        if (entry.type === "file") pour(entry.content, sink).then(() => sink.end(undefined), reject);
      });
    }
    archive.finalize();
  };
  fill().catch((error: Error) => archive.destroy(error));
  let [pieces, bytes]: [Uint8Array[], number] = [[], 0];
  for await (const piece of archive as AsyncIterable<Uint8Array>) {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes < PIECE_BYTES) continue;
    const joined = Buffer.concat(pieces);
    for (let at = 0; at < bytes; at += PIECE_BYTES) yield joined.subarray(at, at + PIECE_BYTES);
    [pieces, bytes] = [[], 0];
  }
  if (bytes > 0) yield Buffer.concat(pieces);
}

/** Passes over devices and pipes, which have no content. A path that leads out of the archive is an error. */
export async function* fromTar(bytes: Bytes): AsyncGenerator<FileEntry> {
  const archive = extract();
  let broken: unknown;
  const explain = (error: unknown): unknown =>
    broken ?? (error instanceof MusterError ? error : new MusterError("Invalid", `${NOT_WHOLE}: ${messageOf(error)}`));
  async function* contentOf(source: AsyncIterable<unknown>): AsyncGenerator<Uint8Array> {
    try {
      yield* source as AsyncIterable<Uint8Array>;
    } catch (error) {
      throw explain(error);
    }
  }
  const sources = archive[Symbol.asyncIterator]();
  pour(untilItsEnd(bytes), archive).then(
    () => archive.end(undefined),
    (error: Error) => {
      broken = error;
      archive.destroy(error);
    },
  );
  try {
    for await (const source of { [Symbol.asyncIterator]: () => sources }) {
      const entry = entryOf(source.header, contentOf(source));
      if (entry) yield entry;
      source.resume();
    }
  } catch (error) {
    throw explain(error);
  }
}

/** An archive that is cut between two entries differs from a whole one only in lacking the zeros at its end. */
async function* untilItsEnd(bytes: Bytes): AsyncGenerator<Uint8Array> {
  let last: Uint8Array = new Uint8Array();
  for await (const piece of bytes) {
    last = Buffer.concat([last, piece.subarray(-END.length)]).subarray(-END.length);
    yield piece;
  }
  if (!END.equals(last)) throw new MusterError("Invalid", `${NOT_WHOLE}: it has no end, or is compressed`);
}

function headerOf(entry: Exclude<FileEntry, { type: "unreadable" }>): Partial<Header> & { name: string } {
  const { path: name } = entry;
  switch (entry.type) {
    case "folder":
      return { name, type: "directory", mode: 0o777 };
    case "file":
      return { name, type: "file", mode: entry.mode, size: entry.size };
    case "link":
      return { name, type: "symlink", mode: 0o777, linkname: entry.target };
    case "hardLink":
      return { name, type: "link", linkname: entry.original };
  }
}

function entryOf({ name, type, size, mode, linkname }: Header, content: Bytes): FileEntry | undefined {
  const path = entryPath(name);
  if (type === "directory") return { type: "folder", path };
  if (type === "file" || type === "contiguous-file") return { type: "file", path, size, mode: mode & 0o777, content };
  if (type === "symlink" && linkname) return { type: "link", path, target: linkname };
  if (type === "link" && linkname) return { type: "hardLink", path, original: entryPath(linkname) };
  if (type === "fifo" || type === "block-device" || type === "character-device") return undefined;
  return { type: "unreadable", path, cause: "it is of a kind that Muster does not know, such as a sparse file" };
}

/** The library's streams are not Node's own, so `pipeline` does not see them close. */
async function pour(bytes: Bytes, sink: Sink): Promise<void> {
  for await (const piece of bytes) {
    if (sink.destroyed) return;
    if (sink.write(piece)) continue;
    await new Promise<void>((resolve) => {
      const goOn = (): void => {
        for (const event of ["drain", "close"] as const) sink.off(event, goOn);
        resolve();
      };
      for (const event of ["drain", "close"] as const) sink.on(event, goOn);
    });
  }
}
