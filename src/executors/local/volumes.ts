import { existsSync } from "node:fs";
import { chmod, mkdir, readdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { volumeVariable } from "../../model/schemas/volume.ts";
import type { GroupSpec } from "../contract.ts";
import { whyGone } from "../inherited-volumes.ts";
import { asFileName } from "../logs/layout.ts";
import { codeOf } from "./system-error.ts";

function jobVolumes(dataDir: string, jobId: string): string {
  return join(dataDir, "volumes", asFileName(jobId));
}

/**
 * Makes those of the job's folders that are not there yet, and gives the variables that name them all.
 * Mounting one at its `mountPath` would need root.
 */
export async function provideVolumes(dataDir: string, group: GroupSpec): Promise<Record<string, string>> {
  const { jobId, volumesOf = jobId, volumes } = group;
  const variables: Record<string, string> = {};
  for (const { name } of volumes ?? []) {
    if (name === undefined) continue;
    const folder = join(jobVolumes(dataDir, volumesOf), asFileName(name));
    await mkdir(folder, { recursive: true });
    variables[volumeVariable(name)] = folder;
  }
  return variables;
}

/** The earlier job whose volumes a task has, from the variables that `provideVolumes` gave it. */
export function ownerOfVolumes(env: Readonly<Record<string, string>>): string | undefined {
  const folder = Object.entries(env).find(([name]) => name.startsWith(volumeVariable("")))?.[1];
  const owner = folder && basename(dirname(folder));
  return owner === env.MUSTER_JOB_ID ? undefined : owner;
}

/** Why a retry cannot go on with the volumes of the job before it. */
export function whyVolumesAreGone(dataDir: string, group: GroupSpec): string | undefined {
  return whyGone(group, (name, job) => existsSync(join(jobVolumes(dataDir, job), asFileName(name))));
}

export async function removeVolumes(dataDir: string, jobId: string): Promise<void> {
  const folder = jobVolumes(dataDir, jobId);
  try {
    await rm(folder, { recursive: true, force: true });
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    // Tasks leave read-only folders behind, as Go's module cache does.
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
