// Submitted Kubernetes objects.

export { objectWorkload } from "./workload.ts";
