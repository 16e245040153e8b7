import type { ChildProcess } from "node:child_process";
import { constants } from "node:os";
import { type Cancel, systemClock } from "../../../runtime/clock.ts";
import type { TaskEnd } from "../../contract.ts";
import type { LogWriter } from "../logs/writer.ts";
import type { Launch } from "../protocol.ts";
import type { Pipe } from "./pipes.ts";
import type { Families } from "./processes/families.ts";
import type { Family } from "./processes/family.ts";
import type { MemoryGuard } from "./processes/memory.ts";
import type { Sweeper } from "./processes/sweeper.ts";

/** When the main process exits by itself, a `tee` behind it needs a moment to pass on the last output. */
const LINGER_MS = 250;

export interface Facilities {
  readonly families: Families;
  readonly sweeper: Sweeper;
  readonly memory: MemoryGuard;
}

/** One task, from the start of its main process until its last process has gone. */
export class Run {
  readonly log: LogWriter;
  readonly ended: Promise<TaskEnd>;
  readonly #family: Family;
  readonly #facilities: Facilities;
  readonly #gracePeriodMs: number;
  #exited = false;
  #stopping = false;
  #verdict: TaskEnd | undefined;
  #cancelKill: Cancel | undefined;

  constructor(launch: Launch, child: ChildProcess, family: Family, pipe: Pipe, log: LogWriter, facilities: Facilities) {
    this.log = log;
    this.#family = family;
    this.#facilities = facilities;
    this.#gracePeriodMs = launch.gracePeriodMs;
    facilities.families.add(family);
    if (launch.memoryBytes !== undefined) {
      facilities.memory.limit(family, launch.memoryBytes, (message) => this.stop(0, { reason: "OOMKilled", message }));
    }
    this.ended = new Promise<number>((resolve) => {
      child.once("exit", (code, signal) => {
        this.#exited = true;
        resolve(signal ? 128 + constants.signals[signal] : (code ?? 0));
      });
    }).then((exitCode) => this.#finish(exitCode, pipe));
  }

  /** A second call may bring the end forward, and never puts it off. */
  stop(gracePeriodMs = this.#gracePeriodMs, verdict?: TaskEnd): void {
    const family = this.#family;
    const killAtMs = performance.now() + gracePeriodMs;
    if (killAtMs >= family.killAtMs) return;
    family.killAtMs = killAtMs;
    if (this.#exited) return;
    this.#verdict ??= verdict;
    // Some children can be told only by their parent, so they are noted while it lives.
    this.#facilities.families.refresh();
    if (!this.#stopping && gracePeriodMs > 0) family.signalLeader("SIGTERM");
    this.#stopping = true;
    this.#cancelKill?.();
    this.#cancelKill = systemClock.after(gracePeriodMs, () => {
      this.#facilities.families.refresh();
      family.killGroup();
    });
  }

  async #finish(exitCode: number, pipe: Pipe): Promise<TaskEnd> {
    const { families, sweeper, memory } = this.#facilities;
    const family = this.#family;
    this.#cancelKill?.();
    if (!this.#stopping) family.killAtMs = performance.now() + LINGER_MS;
    // A shell dies of SIGTERM without passing it on, so its children get it from us, with the rest of the grace period.
    await sweeper.clear(family, this.#stopping ? "SIGTERM" : undefined);
    memory.release(family);
    families.remove(family);
    pipe.finish();
    this.log.close();
    return { exitCode, message: this.log.loss, ...this.#verdict };
  }
}
