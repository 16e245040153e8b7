import type { TaskRef } from "../../contract.ts";
import type { HeldOutput } from "../../logs/held-output.ts";
import { adoptOrphans } from "../children/reaper.ts";
import type { Child } from "../children/start.ts";
import type { Launch } from "../protocol.ts";
import { TaskOutput } from "./output.ts";
import { Pipes } from "./pipes.ts";
import { Probation } from "./probation.ts";
import { ProcessFamilies } from "./processes/families.ts";
import { type FamilyMarkers, ProcessFamily } from "./processes/family.ts";
import { Sweeper } from "./processes/sweeper.ts";
import { processTable } from "./processes/system-table.ts";
import { type ProcessMonitors, SupervisedTask } from "./run.ts";
import { spawnTask } from "./spawn.ts";
import { Sampler } from "./usage/sampler.ts";

export interface LaunchListener {
  printed(taskId: string): void;
  /** Gives all that tells the task's processes from others. */
  identified(task: TaskRef, traits: FamilyMarkers): void;
}

/** Starts tasks' processes, with their output and their monitors. */
export class Launcher {
  readonly #pipes = new Pipes();
  readonly #probation = new Probation();
  readonly #monitors: ProcessMonitors;
  /** The start time that was read last. No later task is older. */
  #lastBirth = 0;

  constructor(
    private readonly held: HeldOutput,
    private readonly listener: LaunchListener,
  ) {
    const families = new ProcessFamilies(processTable);
    const sampler = new Sampler(families);
    this.#monitors = { families, sweeper: new Sweeper(families), sampler };
    adoptOrphans((pid) => {
      const meter = sampler.meterOfEnded(pid);
      return (spent) => meter?.addReaped(spent);
    });
  }

  /**
   * Throws only if no process was made. A standby is likely to be short, so it is identified only if it turns out not to
   * be. Until then its mark alone can find it after a crash.
   */
  launch(launch: Launch, mark: string, isStandby: boolean): SupervisedTask {
    const output = new TaskOutput(launch, this.held, this.listener);
    const pipe = this.#pipes.open(output);
    let child: Child;
    try {
      child = spawnTask(launch, mark, pipe.input, isStandby);
    } catch (error) {
      pipe.finish();
      throw error;
    }
    const { pid } = child;
    const traits = (): FamilyMarkers => ({
      mark,
      pipe: pipe.name,
      leader: { pid, birth: this.#lastBirth, boot: processTable.boot },
    });
    const identify = (): void => {
      this.#lastBirth = processTable.birthOf(pid);
      this.listener.identified(launch, traits());
    };
    if (!isStandby) identify();
    const settle = (): void => {
      pipe.listen();
      if (isStandby && !run.hasExited) identify();
    };
    const run = new SupervisedTask(launch, child, ProcessFamily.ofChild(traits()), pipe, output, this.#monitors);
    this.#probation.add(settle);
    return run;
  }

  sampleAll(): Promise<void> {
    return this.#monitors.sampler.sampleAll();
  }

  /** Kills what is left of an earlier supervisor's task. */
  async clearOrphan(traits: FamilyMarkers): Promise<void> {
    const { families, sweeper } = this.#monitors;
    const family = ProcessFamily.ofOrphan(traits, processTable);
    families.add(family);
    await sweeper.clear(family);
    families.remove(family);
  }
}
