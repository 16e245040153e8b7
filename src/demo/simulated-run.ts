// What becomes of a simulated task. Its variables decide that when it starts, and all else is worked out from the time.
import type { TaskEnd, TaskLaunch } from "../executors/contract.ts";
import { parseDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import { parseQuantity, toNumber, UNIT } from "../model/quantity.ts";

const USUAL = { runtime: "2m", load: "75" };
const CHECKPOINTS = 8;
const SHORTEST_CHECKPOINT_MS = 60_000;
/** The part of its last memory that a task has from the start. It takes the rest evenly. */
const FIRST_MEMORY = 0.55;
const FAULT_AFTER_MS = 150_000;
const [GPU_FAULT_EXIT, SIGKILL_EXIT] = [134, 137];

export interface SimulatedRun {
  readonly task: TaskLaunch;
  readonly startMs: number;
  /** How long it would take, if nothing cut it short. */
  readonly runtimeMs: number;
  readonly checkpointEveryMs: number;
  /** The part of its CPUs and GPUs that it keeps busy. */
  readonly load: number;
  readonly lastMemory: number;
  readonly idleAfterMs: number;
  readonly fate: { readonly afterMs: number; readonly end: TaskEnd; readonly lastWords?: string };
  end?: TaskEnd & { readonly atMs: number };
}

/** Throws if one of the task's settings cannot be read. */
export function planRun(task: TaskLaunch, startMs: number, hasFaultyGpus: boolean): SimulatedRun {
  const runtimeMs = Math.max(setting(task, "RUNTIME", parseDuration) ?? parseDuration(USUAL.runtime), 1);
  const load = Math.min(Math.max(Number(setting(task, "LOAD", String) ?? USUAL.load) || 0, 0), 100) / 100;
  const limit = heldBy(task, "memory");
  const lastMemory = setting(task, "MEMORY", (text) => Number(parseQuantity("memory", text) / UNIT)) ?? load * limit;
  const fates: SimulatedRun["fate"][] = [];
  if (hasFaultyGpus) {
    const lastWords = "RuntimeError: CUDA error: uncorrectable ECC error encountered";
    fates.push({ afterMs: FAULT_AFTER_MS, end: { exitCode: GPU_FAULT_EXIT }, lastWords });
  }
  if (limit > 0 && lastMemory > limit) {
    const afterMs = Math.ceil(runtimeMs * Math.max((limit / lastMemory - FIRST_MEMORY) / (1 - FIRST_MEMORY), 0.05));
    const message = "it used more memory than its limit";
    fates.push({
      afterMs,
      end: { exitCode: SIGKILL_EXIT, reason: "OOMKilled", message, usage: { peakMemory: limit } },
    });
  }
  const own: SimulatedRun["fate"] = {
    afterMs: runtimeMs,
    end: { exitCode: setting(task, "EXIT", Number.parseInt) || 0 },
  };
  return {
    task,
    startMs,
    runtimeMs,
    checkpointEveryMs: Math.max(runtimeMs / CHECKPOINTS, SHORTEST_CHECKPOINT_MS),
    load,
    lastMemory,
    idleAfterMs: setting(task, "IDLE_AFTER", parseDuration) ?? Number.POSITIVE_INFINITY,
    fate: fates.reduce((first, each) => (each.afterMs < first.afterMs ? each : first), own),
  };
}

export function heldBy({ resources }: TaskLaunch, resource: string): number {
  return toNumber(resources.get(resource));
}

export function memoryAfter({ runtimeMs, lastMemory }: SimulatedRun, ranMs: number): number {
  return lastMemory * (FIRST_MEMORY + (1 - FIRST_MEMORY) * Math.min(ranMs / runtimeMs, 1));
}

export function checkpointsAfter({ checkpointEveryMs, idleAfterMs }: SimulatedRun, ranMs: number): number {
  return Math.floor(Math.min(ranMs, idleAfterMs) / checkpointEveryMs);
}

export function lossAt({ task }: SimulatedRun, step: number): number {
  return 0.6 + 9 / Math.sqrt(step + 3) + Math.sin(step * 12.9898 + task.index) / 40;
}

/** `SIMULATED_NAME_INDEX` is for one task, and commas part the values of its attempts. The last stands for all later ones. */
function setting<Value>({ env, index, attempt }: TaskLaunch, name: string, read: (text: string) => Value) {
  const values = (env[`SIMULATED_${name}_${index}`] ?? env[`SIMULATED_${name}`])?.split(",");
  const text = values?.[attempt - 1] ?? values?.at(-1);
  try {
    return text === undefined ? undefined : read(text);
  } catch (error) {
    throw new Error(`SIMULATED_${name}: ${messageOf(error)}`);
  }
}
