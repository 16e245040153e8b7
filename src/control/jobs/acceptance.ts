import { GPU } from "../../model/gpus.ts";
import { list } from "../../model/wording.ts";
import type { Scheduler } from "../../scheduler/scheduler.ts";
import type { Reason, Shape } from "../../scheduler/types.ts";
import type { Clusters } from "../clusters/index.ts";
import { demandOf, shapesOn, whyNotServed } from "./demand.ts";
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
  const { isCertain, ...why } = withUnseenDevices(clusters, job, demand.clusters, obstacle);
  if (isCertain) return { type: "unknown", ...why };
  return { type: "never", reason: why.reason, message: `${job.record.name} can never start: ${why.message}` };
}

/** Amends why a job seems never to fit, if it wants devices and one of the clusters has some that Muster cannot see. */
export function withUnseenDevices(
  clusters: Clusters,
  job: LiveJob,
  names: readonly string[],
  { reason, message }: Reason,
): Reason & { readonly isCertain?: true } {
  for (const name of reason === "OverQueueMax" ? [] : names) {
    const cluster = clusters.get(name);
    const unseen = cluster?.executor?.unseenDevices?.();
    const wantsDevices = ({ resources, rules }: Shape): boolean =>
      resources.has(GPU) || rules?.deviceClaims !== undefined;
    if (!unseen || ![...job.shapes, ...shapesOn(job, cluster)].some(wantsDevices)) continue;
    if (!unseen.isCertain) return { reason, message: `${message} (On ${name}, ${unseen.message}.)` };
    return {
      reason: "DeviceNotReady",
      message: `whether it fits is not known: on ${name}, ${unseen.message}`,
      isCertain: true,
    };
  }
  return { reason, message };
}
