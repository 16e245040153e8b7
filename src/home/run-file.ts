// The small files that are there while a server runs. A stopped server keeps their disk blocks, so that it can
// start on a full disk.
import { existsSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { isDiskFull } from "../runtime/disk.ts";
import { writePrivateFile } from "./home.ts";

export function writeRunFile(path: string, content: string): void {
  const spare = spareOf(path);
  try {
    writePrivateFile(path, content);
    rmSync(spare, { force: true });
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    // After a crash the last server's file is still there.
    removeRunFile(path);
    if (!existsSync(spare)) throw error;
    writeFileSync(spare, content, { flag: "r+" });
    truncateSync(spare, Buffer.byteLength(content));
    renameSync(spare, path);
  }
}

export function removeRunFile(path: string): void {
  if (!existsSync(path)) return;
  try {
    renameSync(path, spareOf(path));
    writeFileSync(spareOf(path), " ".repeat(statSync(spareOf(path)).size), { flag: "r+" });
  } catch {
    // A copy-on-write file system needs free space to overwrite a file, so keeping the block is of no use there.
    for (const each of [path, spareOf(path)]) rmSync(each, { force: true });
  }
}

function spareOf(path: string): string {
  return `${path}.spare`;
}
