import { MusterError } from "../../model/errors.ts";
import type { Needs } from "../../model/needs.ts";
import type { Amounts } from "../../model/resources.ts";
import type { SetTopology, TopologyRule } from "../../model/topology.ts";

export interface TraceNeeds extends Needs {
  readonly gpuModels?: readonly string[];
}

export interface TraceGroup {
  readonly needs: TraceNeeds;
  readonly count: number;
  /** How many of the group's tasks must start with those of the other groups. It is 0 in an array. */
  readonly minimum: number;
  readonly topology?: SetTopology;
  /** Each task's own run time, where the job is an array and the trace has those times. */
  readonly runsMs?: readonly number[];
}

export interface TraceJob {
  readonly line: number;
  readonly name: string;
  readonly user?: string;
  /** What the job's queue may be called, best first. */
  readonly queues: readonly string[];
  readonly priority?: number;
  /** True if the job's priority displaces no job of the same user. */
  readonly sparesOwn?: boolean;
  /** The times are absent if the trace does not say how long the job ran. */
  readonly times?: { readonly submitMs: number; readonly runMs: number };
  readonly timeLimitMs?: number;
  readonly parallelism?: number;
  readonly topology?: TopologyRule;
  readonly clusters?: readonly string[];
  /** The names of jobs that must end before this job joins its queue. */
  readonly after?: readonly string[];
  readonly groups: readonly TraceGroup[];
}

export interface TraceNode {
  readonly cluster?: string;
  readonly name: string;
  readonly capacity: Amounts;
  /** The model of each GPU. */
  readonly models: readonly (string | undefined)[];
  readonly labels?: Readonly<Record<string, string>>;
}

/** What one row says: a job, or else why it is left out, in words that follow "3 rows". */
export type TraceRow = TraceJob | string;

/** The jobs of a log, and an account of every row that is not one. */
export class Trace {
  readonly jobs: TraceJob[] = [];
  readonly malformed: { readonly line: number; readonly message: string }[] = [];
  readonly leftOut = new Map<string, number>();
  /** The assumptions that had to be made in reading the trace. */
  readonly notes: string[] = [];
  /** The machine that the jobs ran on, where the log itself says. */
  machine: TraceNode | undefined;

  constructor(
    readonly file: string,
    readonly format: "swf" | "alibaba" | "sacct" | "history",
  ) {}

  /** Adds what `read` makes of a row. If that throws `malformed(…)`, the row is named instead. */
  add(line: number, read: () => TraceRow | undefined): void {
    try {
      const row = read();
      if (typeof row === "string") this.leftOut.set(row, (this.leftOut.get(row) ?? 0) + 1);
      else if (row) this.jobs.push(row);
    } catch (error) {
      if (!(error instanceof MusterError)) throw error;
      this.malformed.push({ line, message: error.message });
    }
  }
}

export function malformed(message: string): MusterError {
  return new MusterError("Invalid", message);
}
