import type { LogOptions, Output, TaskLaunch } from "../executors/contract.ts";
import { type Clock, sleep } from "../runtime/clock.ts";

export interface SimulatedRun {
  readonly task: TaskLaunch;
  readonly startMs: number;
  readonly runtimeMs: number;
  end?: { readonly atMs: number; readonly exitCode: number };
}

const MOST_STEPS = 2000;
const SHORTEST_STEP_MS = 2000;
const LONGEST_STEP_MS = 15_000;
const LOOK_EVERY_MS = 500;

/** What a training run might have printed by now. It is worked out from the time, so nothing is kept. */
export async function* simulatedLog(
  clock: Clock,
  run: SimulatedRun,
  { follow, signal }: LogOptions,
): AsyncGenerator<Output> {
  const { task, startMs, runtimeMs } = run;
  const stepMs = Math.min(Math.max(runtimeMs / MOST_STEPS, SHORTEST_STEP_MS), LONGEST_STEP_MS);
  const lines = [`This output is made up: ${task.node} is simulated, and runs nothing.`];
  for (let [step, offset] = [1, 0]; !signal.aborted; await sleep(clock, LOOK_EVERY_MS, signal)) {
    const { end } = run;
    // A swarm's member has run all day, and only its last steps are shown.
    step = Math.max(step, Math.floor(((end?.atMs ?? clock.now()) - startMs) / stepMs) - MOST_STEPS);
    for (; startMs + step * stepMs <= (end?.atMs ?? clock.now()); step++) {
      const noise = Math.sin(step * 12.9898 + task.index);
      const [loss, rate] = [0.6 + 9 / Math.sqrt(step + 3) + noise / 40, 1840 + noise * 55];
      lines.push(`step ${`${step * 10}`.padStart(6)}  loss ${loss.toFixed(4)}  ${rate.toFixed(0)} samples/s`);
      if (step % 50 === 0) lines.push(`saved checkpoint ${step / 50} to /checkpoints/${task.jobName}`);
    }
    if (end) lines.push(end.exitCode === 0 ? "done" : `stopped with exit code ${end.exitCode}`);
    const data = Buffer.from(
      lines
        .splice(0)
        .map((line) => `${line}\n`)
        .join(""),
    );
    if (data.length > 0) yield { offset, data };
    offset += data.length;
    if (end || !follow) return;
  }
}
