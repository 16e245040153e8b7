import type { FileEntry } from "../executors/contract.ts";
import { checkpointsAfter, lossAt, type SimulatedRun } from "./simulated-run.ts";

const NOTICE = "This file is made up: the task was simulated, and ran nothing.\n";
const WEIGHTS_BYTES = 1_400_000;
const STEPS_TO_A_CHECKPOINT = 250;

/** The folder that a training run might have written by now. In a gang, only the first rank writes more than its log. */
export function* simulatedOutputs(run: SimulatedRun, nowMs: number): Generator<FileEntry> {
  const { task, startMs, end } = run;
  const { jobName, index, attempt, node, workspace } = task;
  yield { type: "folder", path: "" };
  yield file(`logs/rank-${index}.log`, `${NOTICE}attempt ${attempt} of rank ${index} ran on ${node}\n`);
  if (index > 0 && !workspace?.isArray) return;
  const saved = checkpointsAfter(run, (end?.atMs ?? nowMs) - startMs);
  const steps = Array.from({ length: Math.min(saved, 100) }, (_, at) => (at + 1) * STEPS_TO_A_CHECKPOINT);
  yield file("config.json", `${JSON.stringify({ job: jobName, command: task.command }, null, 2)}\n`);
  yield file("metrics.csv", `step,loss\n${steps.map((step) => `${step},${lossAt(run, step).toFixed(4)}\n`).join("")}`);
  if (workspace?.isArray) return;
  const names = steps.slice(-3).map((step) => `step-${step}.pt`);
  for (const name of names) yield file(`checkpoints/${name}`, Buffer.alloc(WEIGHTS_BYTES, NOTICE));
  const target = names.at(-1);
  if (target) yield { type: "link", path: "checkpoints/latest.pt", target };
}

function file(path: string, content: string | Buffer): FileEntry {
  const bytes = Buffer.from(content);
  return { type: "file", path, size: bytes.length, mode: 0o644, content: [bytes] };
}
