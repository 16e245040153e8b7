import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Benchmark, type Figures, seconds } from "./measure.ts";
import { CLI } from "./server.ts";

const LOGS = { KTH: "KTH-SP2-1996-2.1-cln.swf.gz", CTC: "CTC-SP2-1996-3.1-cln.swf.gz" };
const POLICIES = ["--backfill none", "--backfill easy", "--backfill default", "--order responsive"];
const NODE_LIST = "openb_node_list_gpu_node.csv";
/** What Weng et al. report for their method, FGD. */
const FGD_PERCENT = { default: 95.39, multigpu50: 97.18 };
const SEEDS = 10;

export const replayLogs: Benchmark = {
  title: "two sites' job logs through muster simulate, from the start of the command to its end",
  rounds: 1,
  contenders: Object.fromEntries(
    Object.entries(LOGS).flatMap(([site, file]) =>
      POLICIES.map((policy) => [`${site} ${policy}`, () => withTraces([file], ([log = ""]) => replay(log, policy))]),
    ),
  ),
};

export const estimateErrors: Benchmark = {
  title: "the median error of start estimates, for a sample of the jobs that did not start as they arrived",
  rounds: 1,
  contenders: Object.fromEntries(
    Object.entries(LOGS).flatMap(([site, file]) =>
      ["fifo", "responsive"].map((order) => [
        `${site} --order ${order}`,
        () =>
          withTraces([file], async ([log = ""]) => {
            const { estimates } = await simulate(log, "--order", order);
            const [fromLimits, likely] = [estimates.fromLimits.medianErrorSeconds, estimates.likely.medianErrorSeconds];
            const waits = { jobs: estimates.jobs, "s median wait": estimates.medianWaitSeconds };
            return { ...waits, "s off, from limits": fromLimits, "s off, likely": likely, ratio: likely / fromLimits };
          }),
      ]),
    ),
  ),
};

export const fillGpus: Benchmark = {
  title: `GPUs allocated by muster simulate --fill 1.3, as a mean of ${SEEDS} seeds`,
  rounds: 1,
  contenders: Object.fromEntries(
    Object.entries(FGD_PERCENT).map(([pods, published]) => [
      `Alibaba's ${pods} list`,
      () =>
        withTraces([`openb_pod_list_${pods}.csv`, NODE_LIST], async ([podList = "", nodeList = ""]) => {
          let sum = 0;
          for (let seed = 1; seed <= SEEDS; seed++) {
            sum += (await simulate(podList, "--nodes", nodeList, "--fill", "1.3", "--seed", `${seed}`)).gpuAllocation;
          }
          return { "%": (100 * sum) / SEEDS, "% published for FGD": published };
        }),
    ]),
  ),
};

async function replay(log: string, policy: string): Promise<Figures> {
  let figures = { meanBoundedSlowdown: 0, meanWaitSeconds: 0, maxWaitSeconds: 0 };
  const took = await seconds(async () => {
    figures = await simulate(log, ...policy.split(" "), "--estimates", "0");
  });
  const { meanBoundedSlowdown, meanWaitSeconds, maxWaitSeconds } = figures;
  return { slowdown: meanBoundedSlowdown, "s mean wait": meanWaitSeconds, "s max wait": maxWaitSeconds, s: took };
}

async function simulate(...args: string[]) {
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, "simulate", "-o", "json", ...args]);
  return JSON.parse(stdout);
}

async function withTraces(files: string[], work: (paths: string[]) => Promise<Figures>): Promise<Figures | string> {
  const folder = process.env.MUSTER_TRACES;
  if (!folder) return "MUSTER_TRACES names no folder; docs/simulation.md says where the traces are";
  const paths = files.map((file) => join(folder, file));
  const missing = paths.find((path) => !existsSync(path));
  return missing === undefined ? work(paths) : `there is no ${missing}`;
}
