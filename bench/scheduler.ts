import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import type { Benchmark, Figures } from "./measure.ts";

const LOAD = fileURLToPath(new URL("scheduler-load.ts", import.meta.url));

export const steadyState: Benchmark = {
  title: "the scheduler alone, with a full cluster, 200 queues, and 10 waiting tasks to a job",
  contenders: {
    "5,000 nodes, 100,000 jobs": () => measure(5000, 100_000),
    "5,000 nodes, 10,000 jobs": () => measure(5000, 10_000),
    "500 nodes, 100,000 jobs": () => measure(500, 100_000),
  },
};

/**
 * In a process of its own, so that the peak memory is that of one load. It is bundled as the product is, since tsx would
 * wrap every closure to give it a name.
 */
async function measure(nodes: number, jobs: number): Promise<Figures> {
  const folder = await mkdtemp(join(tmpdir(), "muster-bench-"));
  try {
    const outfile = join(folder, "load.mjs");
    await build({ entryPoints: [LOAD], outfile, bundle: true, platform: "node", format: "esm", target: "node20" });
    const { stdout } = await promisify(execFile)(process.execPath, [outfile, `${nodes}`, `${jobs}`]);
    return JSON.parse(stdout);
  } finally {
    await rm(folder, { recursive: true });
  }
}
