// Pods and nodes in the scheduler's terms. Nothing here does I/O.
export type { NeedsContext } from "./context.ts";
export { describeNode, withAttachments } from "./node.ts";
export { type PodNeeds, podNeeds } from "./pod.ts";
