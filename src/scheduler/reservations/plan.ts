import type { NodePool } from "../nodes/pool.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { Allocation } from "../types.ts";
/** Where a request will fit once some running tasks have ended. */
export interface PlacementPlan {
  readonly pool: NodePool;
  readonly request: PlacementRequest;
  readonly allocations: readonly Allocation[];
  /** The end of the last run that the plan waits for. */
  readonly startMs: number;
  /** How many runs were looked at to make the plan. */
  readonly cost: number;
}
