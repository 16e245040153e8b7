import type { Collection } from "./collections.ts";

/** The last runs of one user's tasks, oldest first, from which likely run times are told. */
export interface RunTimesRecord {
  readonly user: string;
  readonly runs: readonly {
    readonly queue: string;
    readonly name: string;
    readonly size: number;
    readonly limitMs?: number;
    readonly ranMs: number;
  }[];
  readonly savedAtMs: number;
}

export const RUN_TIMES: Collection<RunTimesRecord> = { kind: "runTimes" };
