import { type Cancel, systemClock } from "../../../runtime/clock.ts";
import type { TaskEnd } from "../../contract.ts";
import type { LogWriter } from "../../logs/writer.ts";
import type { Child } from "../children/start.ts";
import type { TaskEnvironment } from "../exec/protocol.ts";
import type { Launch } from "../protocol.ts";
import type { Pipe } from "./pipes.ts";
import type { ProcessFamilies } from "./processes/families.ts";
import { MARK_VARIABLE, type ProcessFamily } from "./processes/family.ts";
import type { MemoryGuard } from "./processes/memory.ts";
import type { Sweeper } from "./processes/sweeper.ts";
import { Termination } from "./stopping/termination.ts";

/** When the main process exits by itself, a `tee` behind it needs a moment to pass on the last output. */
const LINGER_MS = 250;

export interface ProcessMonitors {
  readonly families: ProcessFamilies;
  readonly sweeper: Sweeper;
  readonly memory: MemoryGuard;
}

/** One task, from the start of its main process until its last process has gone. */
export class SupervisedTask {
  readonly log: LogWriter;
  /** Resolves with the exit code of the main process. */
  readonly exited: Promise<number>;
  readonly ended: Promise<TaskEnd>;
  readonly #family: ProcessFamily;
  readonly #monitors: ProcessMonitors;
  readonly #launch: Launch;
  readonly #pipe: Pipe;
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
    log: LogWriter,
    monitors: ProcessMonitors,
  ) {
    this.log = log;
    this.#family = family;
    this.#monitors = monitors;
    this.#launch = launch;
    this.#pipe = pipe;
    monitors.families.add(family);
    if (launch.memoryBytes !== undefined) {
      monitors.memory.limit(family, launch.memoryBytes, (message) => this.stop(0, { reason: "OOMKilled", message }));
    }
    this.exited = child.exitCode.then((exitCode) => {
      this.#exited = true;
      return exitCode;
    });
    this.ended = this.exited.then((exitCode) => this.#finish(exitCode, pipe));
  }

  get environment(): TaskEnvironment | undefined {
    const { workingDir, env } = this.#launch;
    return this.#exited ? undefined : { workingDir, env: { ...env, [MARK_VARIABLE]: this.#family.mark } };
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

  async #finish(exitCode: number, pipe: Pipe): Promise<TaskEnd> {
    const { families, sweeper, memory } = this.#monitors;
    const family = this.#family;
    this.#cancelKill?.();
    pipe.hurry();
    if (!this.#stopping) family.killAtMs = performance.now() + LINGER_MS;
    await sweeper.clear(family);
    this.#termination?.close();
    memory.release(family);
    families.remove(family);
    pipe.finish();
    this.log.close();
    const { loss, size } = this.log;
    return { exitCode, message: loss, logSize: loss === undefined ? undefined : size, ...this.#verdict };
  }
}
