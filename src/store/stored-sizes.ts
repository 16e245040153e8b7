import type { Collection } from "./collections.ts";

/** For each owner, the sum of the footprints of their jobs on record. It changes in the commits that change those. */
export const STORED_SIZES: Collection<{ readonly owner: string; readonly bytes: number }> = { kind: "stored-size" };
