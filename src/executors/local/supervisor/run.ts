import { type Cancel, systemClock } from "../../../runtime/clock.ts";
import type { Reading, TaskEnd, WarningSignal } from "../../contract.ts";
import { type Exit, reap } from "../children/reaper.ts";
import type { Child } from "../children/start.ts";
import type { TaskEnvironment } from "../exec/protocol.ts";
import type { GpuHolder, Launch } from "../protocol.ts";
import type { TaskOutput } from "./output.ts";
import type { Pipe } from "./pipes.ts";
import type { ProcessFamilies } from "./processes/families.ts";
import type { ProcessFamily } from "./processes/family.ts";
import type { Sweeper } from "./processes/sweeper.ts";
import { Termination } from "./stopping/termination.ts";
import type { Meter } from "./usage/meter.ts";
import type { Sampler } from "./usage/sampler.ts";
import { warn } from "./warning/warn.ts";

/** When the main process exits by itself, a `tee` behind it needs a moment to pass on the last output. */
const LINGER_MS = 250;

export interface ProcessMonitors {
  readonly families: ProcessFamilies;
  readonly sweeper: Sweeper;
  readonly sampler: Sampler;
}

/** One task, from the start of its main process until its last process has gone. */
export class SupervisedTask {
  /** Resolves when the main process has exited. */
  readonly exited: Promise<unknown>;
  readonly ended: Promise<TaskEnd>;
  readonly #family: ProcessFamily;
  readonly #monitors: ProcessMonitors;
  readonly #launch: Launch;
  readonly #pipe: Pipe;
  readonly #meter: Meter;
  #exited = false;
  #stopping = false;
  #verdict: TaskEnd | undefined;
  #termination: Termination | undefined;
  #cancelKill: Cancel | undefined;

  constructor(
    launch: Launch,
    child: Child,
    family: ProcessFamily,
    pipe: Pipe,
    private readonly output: TaskOutput,
    monitors: ProcessMonitors,
  ) {
    this.#family = family;
    this.#monitors = monitors;
    this.#launch = launch;
    this.#pipe = pipe;
    monitors.families.add(family);
    const { memoryBytes: bytes } = launch;
    const onExcess = (message: string): void => this.stop(0, { reason: "OOMKilled", message });
    this.#meter = monitors.sampler.add(family, bytes === undefined ? undefined : { bytes, onExcess });
    this.exited = child.exit;
    this.ended = child.exit.then((exit) => this.#finish(exit));
  }

  get hasExited(): boolean {
    return this.#exited;
  }

  get logSize(): number {
    return this.output.log?.size ?? 0;
  }

  get environment(): TaskEnvironment | undefined {
    const { workingDir, env } = this.#launch;
    return this.#exited ? undefined : { workingDir, env };
  }

  /** What the task had used at the sampler's last round. */
  get reading(): Reading {
    return this.#meter.reading;
  }

  get gpuHolder(): GpuHolder | undefined {
    const { id: taskId, env } = this.#launch;
    if (!env.CUDA_VISIBLE_DEVICES) return undefined;
    return { taskId, gpus: env.CUDA_VISIBLE_DEVICES.split(","), pids: this.#family.members.map(({ pid }) => pid) };
  }

  get silenceMs(): number {
    return this.#pipe.silenceMs;
  }

  warn(signal: WarningSignal): Promise<boolean> {
    return warn(this.#family, `SIG${signal}`, this.#monitors.families);
  }

  /** Stops the task. A second call may bring the end forward, and never puts it off. */
  stop(gracePeriodMs = this.#launch.gracePeriodMs, verdict?: TaskEnd): void {
    const family = this.#family;
    const killAtMs = performance.now() + gracePeriodMs;
    if (killAtMs >= family.killAtMs) return;
    family.killAtMs = killAtMs;
    this.#pipe.hurry();
    if (this.#exited) return;
    this.#verdict ??= verdict;
    const { families } = this.#monitors;
    // Some children can be identified only by their parent, so they are noted while it lives.
    families.refresh();
    if (!this.#stopping && gracePeriodMs > 0) this.#termination = Termination.begin(family, families);
    this.#stopping = true;
    this.#cancelKill?.();
    this.#cancelKill = systemClock.after(gracePeriodMs, () => {
      families.refresh();
      family.killGroup();
    });
  }

  #finish(exit: Exit): TaskEnd | Promise<TaskEnd> {
    const { families, sweeper } = this.#monitors;
    const family = this.#family;
    this.#exited = true;
    this.#meter.addReaped(exit);
    this.#cancelKill?.();
    if (families.isOnlyLeader(family)) return this.#close(exit);
    this.#pipe.hurry();
    if (!this.#stopping) family.killAtMs = performance.now() + LINGER_MS;
    return sweeper.clear(family).then(() => {
      // The last orphans may have ended before their SIGCHLD was handled.
      reap();
      return this.#close(exit);
    });
  }

  #close({ code: exitCode }: Exit): TaskEnd {
    const { families, sampler } = this.#monitors;
    this.#termination?.close();
    sampler.remove(this.#meter);
    families.remove(this.#family);
    this.#pipe.finish();
    const { log } = this.output;
    log?.close();
    const [message, usage] = [log?.loss, this.#meter.totals];
    const logSize = message === undefined ? undefined : this.logSize;
    return { exitCode, message, logSize, isSilent: !log || undefined, usage, ...this.#verdict };
  }
}
