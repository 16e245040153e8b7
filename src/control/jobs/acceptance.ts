import { list } from "../../model/wording.ts";
import type { Scheduler } from "../../scheduler/scheduler.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { Clusters } from "../clusters/index.ts";
import { demandOf, whyNotServed } from "./demand.ts";
import type { LiveJob } from "./live-job.ts";

export type Verdict = { readonly type: "possible" } | ({ readonly type: "never" | "unknown" } & Reason);

/** Whether the job could ever start. Its size counts against it only once every cluster that it may use is known. */
export function judge({ clusters, scheduler }: { clusters: Clusters; scheduler: Scheduler }, job: LiveJob): Verdict {
  // All of the job's groups may run at other parties.
  if (job.spec.groups.length === 0) return { type: "possible" };
  const demand = demandOf(clusters, job, job.spec.gang === "hard");
  if (demand.clusters.length === 0) {
    const unserved = whyNotServed(clusters, job, clusters.catalog.clustersFor(job.definition));
    if (unserved) return { type: "unknown", ...unserved };
    return { type: "unknown", reason: "ClusterUnavailable", message: "no cluster that it may use exists any more" };
  }
  const obstacle = scheduler.impossible(demand);
  if (!obstacle) return { type: "possible" };
  const mayGrow = demand.clusters.some((cluster) => clusters.get(cluster)?.executor?.autoscaling);
  if (mayGrow && obstacle.reason !== "OverQueueMax" && obstacle.reason !== "Unsupported") return { type: "possible" };
  const unread = demand.clusters.filter((cluster) => clusters.get(cluster)?.state !== "Running");
  if (unread.length > 0 && obstacle.reason !== "OverQueueMax") {
    const message = `whether it fits is not known until ${list(unread)} can be reached`;
    return { type: "unknown", reason: "ClusterUnavailable", message };
  }
  return { type: "never", reason: obstacle.reason, message: `${job.record.name} can never start: ${obstacle.message}` };
}
