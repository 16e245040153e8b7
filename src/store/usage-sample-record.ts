import type { Collection } from "./shelves.ts";

/** The mean use during one step of time. */
export interface UsageSampleRecord {
  readonly stepMs: number;
  readonly atMs: number;
  /** How many readings it is the mean of. */
  readonly readings: number;
  /** By what was measured, such as `used:gpu` or `queue:research:cpu`. What is absent was 0. */
  readonly means: Readonly<Record<string, number>>;
}

export const USAGE_SAMPLES: Collection<UsageSampleRecord> = { kind: "usage-sample" };
