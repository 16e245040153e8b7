import { MusterError } from "../../../model/errors.ts";
import type { Clusters } from "../../clusters/index.ts";
import { abandonTask, killJob, type Workload } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import { Binder } from "./binder.ts";
import { ttlOf } from "./forming.ts";
import { isObserved, ObservedJob } from "./observed-job.ts";
import { planSteering } from "./owners/commands.ts";
import { OwnerOperations, type Requeue } from "./owners/operations.ts";
import { awaitsTurn, isVital, leavesPodsToOwners, requeueOwners } from "./owners/requeue.ts";
import { hasPlaceholder, losePlaceholder } from "./placeholder/keeping.ts";
import { useAllocations } from "./pod-demand.ts";
import { markUnbound } from "./pod-task.ts";
import type { PodTrackers, TrackerDeps } from "./pod-tracker.ts";
import { stepObserved } from "./steps.ts";
import { whyObstructed, whyPodsWait } from "./waiting.ts";

/** The kinds of owner whose pods are not meant to end. */
const SERVICES = new Set(["ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"]);
/** Kubernetes' default grace period, which stands until the job has a pod. */
const POD_GRACE_MS = 30_000;

export interface PodsDeps extends TrackerDeps, Pick<Kernel, "meters"> {
  readonly clusters: Clusters;
  readonly trackers: PodTrackers;
}

/** Jobs that are formed from foreign pods and their owners. Muster only places the pods. */
export function podsWorkload(deps: PodsDeps): Workload<ObservedJob> {
  const { trackers } = deps;
  return {
    ...observedHooks(deps),
    isOutsideQueue: ({ state, isPlaced }) => (state === "New" || state === "Submitted") && !isPlaced,
    refuse({ record, definition: { source } }, participle) {
      if (participle === "resumed") return;
      const why = `Muster does not make its pods; change the ${source?.kind} in namespace ${source?.namespace}`;
      throw new MusterError("Unsupported", `job ${record.name} cannot be ${participle}: ${why}`);
    },
    observe(cluster, seen) {
      if (seen.type === "pod") trackers.of(cluster).see(seen.pod);
      else if (seen.type === "object") trackers.of(cluster).seeObject(seen.object);
      else if (seen.type === "objectGone") trackers.of(cluster).loseObject(seen.id, seen.isOthers);
    },
    resync: (cluster) => trackers.of(cluster).reset(),
    clusterDeleted(cluster) {
      // If the cluster returns, its pods form new jobs.
      for (const job of deps.jobs.on(cluster.name).filter(isObserved)) {
        killJob(job, { reason: "ClusterDeleted", message: `${cluster.name} was deleted; its pods were left alone` });
        for (const task of [...job.tasks]) abandonTask(task);
      }
      trackers.of(cluster).left.clear();
    },
  };
}

/** The hooks for any observed job. `requeue` takes a job whose object a cluster refuses for now. */
export function observedHooks(deps: PodsDeps, requeue?: Requeue): Workload<ObservedJob> {
  const { scheduler, catalog, trackers } = deps;
  const parts = { ...deps, binder: new Binder(deps), operations: new OwnerOperations(deps, requeue) };
  return {
    open: (context, stored) => new ObservedJob(context, stored),
    reconcile: (job, isDue) => stepObserved(parts, job, isDue),
    placed(job, placements) {
      useAllocations(
        parts.binder,
        job,
        placements.map(({ allocations }) => allocations),
        true,
      );
    },
    reconnected(job, reported) {
      for (const task of [...job.tasks]) {
        const { id = "" } = task.record.pod ?? {};
        if (!reported.has(id)) trackers.ofJob(job)?.lose(id);
        else if (task.state === "Killing") task.dispatch();
        // The pod's node may have gone meanwhile, so it is placed anew.
        else markUnbound(task);
      }
    },
    preempted(job, isWhole, message, victims) {
      if (isVital(job, victims) && requeueOwners(scheduler, job, { reason: "Preempted", message })) return;
      // The owner goes on, so the pods that replace the victims wait for their turn as the same job.
      if (isWhole) job.update({ attemptStartedAtMs: undefined });
      // If the job has had pods, their replacements will request. A PodGroup gets no first pods without a placeholder.
      if (hasPlaceholder(job)) losePlaceholder(scheduler, job, job.record.lastAttempt > 0 && !awaitsTurn(job));
    },
    defersStops: leavesPodsToOwners,
    planSteering: (job, intent) => planSteering(scheduler, job, intent),
    forced(job) {
      if (!job.cluster?.executor) job.update({ leavesObjects: true });
    },
    retired(job) {
      trackers.ofJob(job)?.forget(job);
      const ttl = ttlOf(catalog, job);
      // What others made is deleted only if a TTL asks for that.
      const isCollected = ttl && job.record.objects && !job.source.submitted && !job.record.deleteWhenDone;
      if (isCollected) job.update({ clustersUsed: [job.source.cluster] });
      return ttl;
    },
    requestsInSteps: true,
    hasPendingPods: true,
    isPublic: true,
    terms: ({ source, objects, longestGraceMs }) => ({
      endless: SERVICES.has(source.kind) || Boolean(objects?.owners.some(({ isEndless }) => isEndless)),
      gracePeriodMs: longestGraceMs ?? POD_GRACE_MS,
    }),
    whyWaiting: (job) => (job.state === "Reserving" ? whyObstructed(job) : whyPodsWait(scheduler, job)),
    view: ({ record: { parent, children, rawStatus, roles }, definition: { source } }) => ({
      parent,
      children: children && [...children],
      rawStatus,
      roles,
      source: source && { cluster: source.cluster, namespace: source.namespace, kind: source.kind, name: source.name },
    }),
  };
}
