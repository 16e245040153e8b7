import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** Each limit is Infinity where the cgroups set none. */
interface Limits {
  readonly cpu: number;
  readonly memoryBytes: number;
}

/** The tightest limits on this process's cgroups and their ancestors, in version 1 or 2. */
export async function readCgroupLimits(root = "/"): Promise<Limits> {
  let cpu = Infinity;
  let memoryBytes = Infinity;
  for (const line of (await read(root, "proc/self/cgroup")).split("\n")) {
    const [, controllers, path] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
    if (controllers === undefined || path === undefined || !/^$|\b(cpu|memory)\b/.test(controllers)) continue;
    // A container may see its own cgroup at the top, under a path that names the host's; the walk gets there too.
    const steps = path.split("/").filter((step) => step !== "" && step !== "..");
    for (let depth = steps.length; depth >= 0; depth--) {
      const limits = await limitsOf(join(root, "sys/fs/cgroup", controllers, ...steps.slice(0, depth)));
      cpu = Math.min(cpu, limits.cpu);
      memoryBytes = Math.min(memoryBytes, limits.memoryBytes);
    }
  }
  return { cpu, memoryBytes };
}

async function limitsOf(folder: string): Promise<Limits> {
  const cpuMax = await read(folder, "cpu.max");
  const [quota, period] = cpuMax
    ? cpuMax.split(" ")
    : [await read(folder, "cpu.cfs_quota_us"), await read(folder, "cpu.cfs_period_us")];
  const memory = (await read(folder, "memory.max")) || (await read(folder, "memory.limit_in_bytes"));
  return { cpu: asLimit(Number(quota) / Number(period)), memoryBytes: asLimit(Number(memory)) };
}

/** A cgroup with no limit says "max", or -1, or has no such file. */
function asLimit(value: number): number {
  return value > 0 ? value : Infinity;
}

function read(folder: string, name: string): Promise<string> {
  return readFile(join(folder, name), "utf8").catch(() => "");
}
