import type { LogOptions, Output } from "../executors/contract.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { checkpointsAfter, lossAt, type SimulatedRun } from "./simulated-run.ts";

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
    const { end, fate } = run;
    const workedMs = Math.min((end?.atMs ?? clock.now()) - startMs, run.idleAfterMs);
    // A swarm's member has run all day, and only its last steps are shown.
    step = Math.max(step, Math.floor(workedMs / stepMs) - MOST_STEPS);
    for (; step * stepMs <= workedMs; step++) {
      const [loss, rate] = [lossAt(run, step), 1840 + 55 * Math.sin(step * 12.9898 + task.index)];
      lines.push(`step ${`${step * 10}`.padStart(6)}  loss ${loss.toFixed(4)}  ${rate.toFixed(0)} samples/s`);
      const saved = checkpointsAfter(run, step * stepMs);
      if (saved > checkpointsAfter(run, (step - 1) * stepMs))
        lines.push(`saved checkpoint ${saved} to /checkpoints/${task.jobName}`);
    }
    if (fate.lastWords && end?.exitCode === fate.end.exitCode) lines.push(fate.lastWords);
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
