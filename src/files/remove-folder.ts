import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../runtime/system-error.ts";

/** Removes a folder that a task has used. Tasks leave read-only folders behind, as Go's module cache does. */
export async function removeFolder(folder: string): Promise<void> {
  try {
    await rm(folder, { recursive: true, force: true });
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    await unlock(folder);
    await rm(folder, { recursive: true, force: true });
  }
}

async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
  }
}
