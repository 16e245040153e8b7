// Pods and nodes in the scheduler's terms. Nothing here does I/O.
export { claimsToSelect, SELECTED_NODE } from "./claims.ts";
export type { NeedsContext } from "./context.ts";
export { describeNode } from "./node.ts";
export { type PodNeeds, podNeeds } from "./pod.ts";
