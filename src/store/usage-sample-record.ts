import type { Collection } from "./collections.ts";

/** The mean use during one step of time. */
export interface UsageSampleRecord {
  readonly stepMs: number;
  readonly atMs: number;
  /** How many readings the sample is the mean of. */
  readonly readings: number;
  /** The means, by what was measured, such as `used:gpu` or `queue:research:cpu`. A mean that is absent was 0. */
  readonly means: Readonly<Record<string, number>>;
}

export const USAGE_SAMPLES: Collection<UsageSampleRecord> = { kind: "usage-sample" };
