import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import type { Installation } from "../harness/muster.ts";

/** Each file of a folder with its text, and each link with its target. */
export function contentsOf(folder: string, at = ""): Record<string, string> {
  const pairs = readdirSync(join(folder, at)).flatMap((name) => {
    const path = join(at, name);
    const stats = lstatSync(join(folder, path));
    if (stats.isDirectory()) return Object.entries(contentsOf(folder, path));
    return [
      [path, stats.isFile() ? readFileSync(join(folder, path), "utf8") : `-> ${readlinkSync(join(folder, path))}`],
    ];
  });
  return Object.fromEntries(pairs);
}

export function writeAll(muster: Installation, files: Record<string, string | Uint8Array>): void {
  for (const [name, content] of Object.entries(files)) muster.write(name, content);
}

/** The sizes of the blobs in a home's own store. */
export function blobSizes({ home }: Installation): number[] {
  const paths = lstatSync(home.blobs, { throwIfNoEntry: false }) ? readdirSync(home.blobs, { recursive: true }) : [];
  const all = paths.map((path) => lstatSync(join(home.blobs, path), { throwIfNoEntry: false }));
  return all.filter((stats) => stats?.isFile()).map(({ size }) => size);
}
