// How soon a large sweep is accepted, and whether it slows what comes after.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, removeFolder } from "../test/harness/kube/daemon.ts";
import { type Benchmark, type Figures, median, seconds } from "./measure.ts";
import { withServer } from "./server.ts";

const ROWS = 100_000;
const CALLS = 51;

export const largeSweep: Benchmark = {
  title: `muster run --detach of ${ROWS} tasks, from the command's start to its exit; then the median of ${CALLS} calls`,
  contenders: {
    "--each-row, 4 columns": () => withTable((file) => measure(`--each-row=${file}`)),
    "--matrix, 100 × 1000": () => measure("--matrix=lr=1..100", `--matrix=seed=1..${ROWS / 100}`),
    "--array, with no parameters": () => measure(`--array=${ROWS}`),
  },
};

async function withTable(work: (file: string) => Promise<Figures>): Promise<Figures> {
  const folder = makeFolder("muster-bench");
  const file = join(folder, "runs.csv");
  const rows = Array.from(
    { length: ROWS },
    (_, at) => `data/shard-${at}.parquet,${(at % 97) / 1000},${at},"resnet, wide"`,
  );
  writeFileSync(file, ["input,lr,seed,model", ...rows].join("\r\n"));
  try {
    return await work(file);
  } finally {
    removeFolder(folder);
  }
}

function measure(...flags: string[]): Promise<Figures> {
  return withServer([], async ({ client, command }) => {
    // The cluster is paused, so that no task's process competes with what is measured.
    await client.apply([
      { kind: "Cluster", metadata: { name: "local" }, spec: { executor: "local", state: "paused" } },
    ]);
    const run = ["run", "--detach", "--name=sweep", ...flags, "--", "echo", "{lr}", "{seed}"];
    const accepted = await seconds(() => command(...run));
    let priority = 0;
    return {
      "s to accept": accepted,
      "ms to list jobs": await usualMs(() => client.list("jobs")),
      "ms to update": await usualMs(() => client.update("sweep", { priority: --priority })),
    };
  });
}

async function usualMs(call: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let at = 0; at < CALLS; at++) times.push(await seconds(call));
  return median(times) * 1000;
}
