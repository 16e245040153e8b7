// Runs every benchmark, or those named, each beside its peers. docs/performance.md has the method.

import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { whyNoControlPlane } from "../test/harness/kube/index.ts";
import { largestBodies } from "./bodies.ts";
import { jobsPage } from "./console.ts";
import { explainAtScale } from "./explain.ts";
import { failover } from "./failover.ts";
import { idleLinks, jointStart } from "./federation.ts";
import { largeOutput, snapshotOfFolder } from "./files.ts";
import { flatMemory, longHistory } from "./history.ts";
import { allocateDevices, bindOnLargeCluster, bindPendingPods, bindSubmittedJobs } from "./kubernetes.ts";
import { kueueBaseline } from "./kueue.ts";
import { arrayOfTrue, commandLatency, submissions } from "./local.ts";
import { type Benchmark, compare } from "./measure.ts";
import { mixedLoad } from "./mixed.ts";
import { meteredLoop, usageReport } from "./operating.ts";
import { largeReads, manyWatches } from "./reads.ts";
import { estimateErrors, fillGpus, replayLogs } from "./replay.ts";
import { sampling } from "./sampling.ts";
import { gangInTopology, steadyState } from "./scheduler.ts";
import { handover, rebalance } from "./swarms.ts";
import { largeSweep } from "./sweep.ts";

const BENCHMARKS: Readonly<Record<string, Benchmark>> = {
  array: arrayOfTrue,
  sampling,
  submit: submissions,
  sweep: largeSweep,
  bodies: largestBodies,
  snapshot: snapshotOfFolder,
  output: largeOutput,
  cli: commandLatency,
  console: jobsPage,
  race: bindPendingPods,
  large: bindOnLargeCluster,
  devices: allocateDevices,
  bind: bindSubmittedJobs,
  scheduler: steadyState,
  topology: gangInTopology,
  explain: explainAtScale,
  rebalance,
  handover,
  joint: jointStart,
  links: idleLinks,
  failover,
  history: longHistory,
  reads: largeReads,
  watches: manyWatches,
  memory: flatMemory,
  mixed: mixedLoad,
  metrics: meteredLoop,
  usage: usageReport,
  replay: replayLogs,
  estimates: estimateErrors,
  fill: fillGpus,
  kueue: kueueBaseline,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" } },
});
const rounds = Number(values.rounds);
const unknown = positionals.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown !== undefined || !(Number.isInteger(rounds) && rounds > 0)) {
  console.error(`usage: npm run bench -- [--rounds N] [${Object.keys(BENCHMARKS).join(" | ")}]…`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}; the median of ${rounds} (least–most)`);
for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  console.log(`\n${name}: ${benchmark.title}`);
  const obstacle = benchmark.needsKubernetes ? whyNoControlPlane() : undefined;
  if (obstacle) console.log(`  not run: ${obstacle}`);
  else await compare(benchmark, benchmark.rounds ?? rounds);
}
