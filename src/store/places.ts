import type { Collection } from "./collections.ts";

/** What the scheduler has promised to one step of a waiting job. */
export interface PlaceRecord {
  readonly job: string;
  readonly group: number;
  readonly cluster: string;
  readonly nodes?: readonly string[];
  readonly preempts?: boolean;
  readonly isNext?: boolean;
  readonly quotas?: readonly { readonly queue: string; readonly holder?: string }[];
}

export const PLACES: Collection<PlaceRecord> = { kind: "places" };
