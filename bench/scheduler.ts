import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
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

/** In a process of its own, so that the peak memory is that of one load. */
async function measure(nodes: number, jobs: number): Promise<Figures> {
  const { stdout } = await promisify(execFile)(process.execPath, [...process.execArgv, LOAD, `${nodes}`, `${jobs}`]);
  return JSON.parse(stdout);
}
