import type { SetTopology } from "../../model/topology.ts";
import type { NodeGroup, Shape } from "../types.ts";

/** Some identical tasks within a request. */
export interface RequestPart {
  readonly shape: Shape;
  readonly count: number;
  /** The job's own shape, if `shape` has been narrowed to a GPU model or a domain. Allocations carry this one. */
  readonly requested?: Shape;
  /** The node groups that `shape` has been narrowed to. */
  readonly nodeGroups?: readonly NodeGroup[];
  /** `tasks` is how many the set would like to have in its domain in the end. */
  readonly topology?: SetTopology & { readonly tasks?: number };
}
