import type { Reading } from "../executors/contract.ts";
import { heldBy, memoryAfter, type SimulatedRun } from "./simulated-run.ts";

const GPU_MEMORY = 80 * 2 ** 30;
/** These two are parts of the task's runtime, and of the time between two checkpoints. */
const [WARM_UP, SAVING] = [0.06, 0.12];
const LONGEST_WARM_UP_MS = 8 * 60_000;

/** What a training run might use just now. It loads its data first, and its GPUs wait while it saves a checkpoint. */
export function simulatedUse(run: SimulatedRun, nowMs: number): Reading {
  const { task, runtimeMs, checkpointEveryMs, load } = run;
  const ranMs = nowMs - run.startMs;
  const warmth = Math.min(ranMs / Math.min(WARM_UP * runtimeMs, LONGEST_WARM_UP_MS), 1);
  const isIdle = ranMs > run.idleAfterMs;
  const isSaving = !task.swarm && ranMs > checkpointEveryMs && (ranMs / checkpointEveryMs) % 1 < SAVING;
  const noise = 0.02 * Math.sin(ranMs / 7000 + task.index) + 0.02 * Math.sin((37 * ranMs) / runtimeMs + 2 * task.index);
  // The first rank has more to do than the others, and it alone writes the checkpoints.
  const rank = task.index === 0 ? 1 : 0.88;
  const cpu = isIdle ? 0.01 : rank * (isSaving ? 0.45 : 1.05 - 0.25 * warmth + 2 * noise);
  const utilization = isIdle ? 0 : Math.round(100 * load * (isSaving ? 0.15 : warmth ** 3 * (0.96 + noise)));
  const memory = rank * memoryAfter(run, Math.min(ranMs, run.idleAfterMs)) * Math.min(0.1 + 2 * warmth, 1);
  const gpuMemory = Math.round(GPU_MEMORY * load * (warmth < 0.5 ? 0.02 + 0.5 * warmth : 0.85 + 0.1 * rank));
  return {
    cpu: cpu * load * heldBy(task, "cpu"),
    memory: Math.round(memory * (isSaving && !isIdle && task.index === 0 ? 1 : 0.94)) || undefined,
    gpus: task.gpus.map((id) => ({ id, utilization, memory: gpuMemory, memoryTotal: GPU_MEMORY })),
  };
}
