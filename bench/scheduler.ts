import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import type { Benchmark, Figures } from "./measure.ts";

export const steadyState: Benchmark = {
  title: "the scheduler alone, with a full cluster, 200 queues, and 10 waiting tasks to a job",
  contenders: {
    "5,000 nodes, 100,000 jobs": () => measure("scheduler-load.ts", 5000, 100_000),
    "5,000 nodes, 10,000 jobs": () => measure("scheduler-load.ts", 5000, 10_000),
    "500 nodes, 100,000 jobs": () => measure("scheduler-load.ts", 500, 100_000),
    "2,000 nodes, 50,000 distinct sizes": () => measure("scheduler-load.ts", 2000, 50_000, "distinct"),
  },
};

export const gangInTopology: Benchmark = {
  title: "the scheduler alone places a gang of 1,024 on 5,000 nodes in zones, blocks and racks, a third of them in use",
  contenders: {
    "1 GPU each, in one block": () => measure("topology-load.ts", "block"),
    "8 GPUs, one zone, each 8 in a rack": () => measure("topology-load.ts", "racks"),
    "8 GPUs, preferably in one rack": () => measure("topology-load.ts", "preferred"),
    "8 GPUs, with no topology": () => measure("topology-load.ts", "none"),
  },
};

/**
 * In a process of its own, so that the peak memory is that of one load. It is bundled as the product is, since tsx would
 * wrap every closure to give it a name.
 */
async function measure(load: string, ...args: (string | number)[]): Promise<Figures> {
  const folder = await mkdtemp(join(tmpdir(), "muster-bench-"));
  try {
    const outfile = join(folder, "load.mjs");
    const entryPoints = [fileURLToPath(new URL(load, import.meta.url))];
    await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", target: "node20" });
    const { stdout } = await promisify(execFile)(process.execPath, [outfile, ...args.map(String)]);
    return JSON.parse(stdout);
  } finally {
    await rm(folder, { recursive: true });
  }
}
