// Every label and annotation by which another scheduler or an operator is told how to schedule, and what Muster makes
// of it. Submitted files and the objects in a cluster are both checked against this table.
import type { Marked } from "./values.ts";

export type MarkRule =
  /** Muster does what the mark says. One with a `place` is read only there. */
  | { readonly use: "honoured"; readonly place?: keyof Marked }
  /**
   * anyway: it asks for what Muster does in any case, or permits what Muster never does. preference: it only ranks
   * choices. bookkeeping: a controller or a node's agent writes or reads it, and it has no say in scheduling.
   */
  | { readonly use: "anyway" | "preference" | "bookkeeping" }
  /** The mark is refused, unless it has a value that asks for nothing. One with a `place` means nothing elsewhere. */
  | {
      readonly use: "refused";
      readonly why: string;
      readonly place?: keyof Marked;
      readonly unless?: (value: string, marked: Marked) => boolean;
    };

/** A rule, and the names that it is for, with spaces between them. */
type Row = readonly [MarkRule, string];

const HONOURED: MarkRule = { use: "honoured" };
const LABEL: MarkRule = { use: "honoured", place: "labels" };
const ANNOTATION: MarkRule = { use: "honoured", place: "annotations" };
const ANYWAY: MarkRule = { use: "anyway" };
const PREFERENCE: MarkRule = { use: "preference" };
const BOOKKEEPING: MarkRule = { use: "bookkeeping" };

function refused(why: string, ...harmless: string[]): Extract<MarkRule, { use: "refused" }> {
  return { use: "refused", why, unless: (value) => harmless.includes(value.toLowerCase()) };
}

const NO_SHIELD = 'no mark keeps work from being preempted; run it in a queue with "reclaimable: false"';
const NO_SHARES = "Muster shares a GPU only as its driver offers; ask for a part of one in a ResourceClaim";

const KUEUE: Row[] = [
  [LABEL, "queue-name priority-class max-exec-time-seconds"],
  [HONOURED, "pod-group-name pod-group-total-count"],
  [ANNOTATION, "job-min-parallelism podset-required-topology podset-preferred-topology podset-group-name"],
  [ANNOTATION, "podset-slice-required-topology podset-slice-size"],
  [LABEL, "pod-group-pod-index"],
  [ANYWAY, "elastic-job podset-unconstrained-topology pod-group-serving retriable-in-group safe-to-forcefully-delete"],
  [PREFERENCE, "pod-group-pod-index-label pod-index-offset"],
  [BOOKKEEPING, "managed podset role-hash stopping workload cluster-queue-name local-queue-name pod-suspending-parent"],
  [BOOKKEEPING, "job-uid job-owner-gvk job-owner-name is-group-workload component-workload-index auto-generated"],
  [BOOKKEEPING, "workload-slice-name workload-slice-replacement-for raycluster-generation"],
  [
    BOOKKEEPING,
    "raycluster-podset-replica-sizes multikueue-origin multikueue-origin-uid multikueue-worker-workload-pod",
  ],
  [
    refused("Muster has one level of sub-groups; use podset-slice-required-topology and podset-slice-size"),
    "podset-slice-required-topology-constraints",
  ],
  [refused("the job must not start until its gates are lifted; remove the annotation then", ""), "admission-gated-by"],
  [refused("Muster reads no Workloads; give the queue and the priority class in labels"), "prebuilt-workload-name"],
  [refused("Muster adds nothing to a class's priority; name another class", "0"), "priority-boost"],
  [refused("Muster never changes a Job's completions", "false"), "job-completions-equal-parallelism"],
  [refused("a group is placed only once all of its pods exist", "false"), "pod-group-fast-admission"],
  [refused("choose the flavors' nodes with a nodeSelector"), "workload-allowed-resource-flavors"],
];

const VOLCANO: Row[] = [
  [HONOURED, "task-spec queue-name"],
  [ANNOTATION, "network-topology-mode network-topology-highest-tier network-topology-highest-tier-allowed"],
  [ANYWAY, "sla-waiting-time revocable-zone"],
  [PREFERENCE, "task-priority task-topology task-topology-affinity task-topology-anti-affinity"],
  [PREFERENCE, "task-topology-task-order resource-strategy-scoring-type resource-strategy-weight"],
  [BOOKKEEPING, "job-name job-namespace job-type job-version job-retry-count job-forwarding forward-cluster"],
  [BOOKKEEPING, "task-index template-uid partition-id createdByJobFlow createdByJobTemplate controller-out-of-sync"],
  [BOOKKEEPING, "cronjob-scheduled-timestamp job-allocated-hypernode topology-decision predicate-time gpu-index"],
  [BOOKKEEPING, "bind-phase bind-time devices-to-allocate vgpu-ids-new vgpu-node vgpu-time"],
  [BOOKKEEPING, "scheduling-priority scheduling-priority-reason scheduling-priority-timestamp"],
  [BOOKKEEPING, "qos-level enable-quota-burst quota-burst-time network-bandwidth-rate colocation-config"],
  [BOOKKEEPING, "colocation-config-name offline-job-evicting"],
  [refused(NO_SHIELD, "true", "t", "1"), "preemptable"],
  [refused('no mark keeps work from being preempted; give its queue a "minRuntime"'), "cooldown-time"],
  [refused("use a PodDisruptionBudget, whose pods are preempted last"), "jdb-min-available jdb-max-unavailable"],
  [refused("Muster does not read nodes' NUMA topology", "", "none", "best-effort"), "numa-topology-policy"],
  [refused("choose the group's nodes with a nodeSelector"), "resource-group nodegroup-name"],
  [refused(NO_SHARES), "vgpu-mode vgpu-use-gpuuuid vgpu-nouse-gpuuuid vgpu-podgroup-policy"],
];

const YUNIKORN: Row[] = [
  [HONOURED, "app-id queue task-group-name allow-preemption"],
  [ANNOTATION, "task-groups schedulingPolicyParameters user.info"],
  // These are read on a namespace.
  [ANNOTATION, "parentqueue namespace.quota namespace.guaranteed namespace.maxApps"],
  [ANNOTATION, "namespace.max.cpu namespace.max.memory"],
  [BOOKKEEPING, "namespace.enableYuniKorn namespace.generateAppId placeholder username ignore-application"],
];

const KAI: Row[] = [
  [LABEL, "queue"],
  [ANNOTATION, "topology-required-placement topology-preferred-placement"],
  [ANNOTATION, "segment-size segment-topology-required-placement segment-topology-preferred-placement"],
  // This names the object that lists a topology's levels. A level is a node label, which is all that Muster needs.
  [ANYWAY, "topology"],
  [PREFERENCE, "task-priority"],
  [BOOKKEEPING, "top-owner-metadata last-start-timestamp stale-podgroup-timestamp accounting type"],
  [refused(NO_SHIELD, "preemptible", ""), "preemptibility"],
  [refused("Muster does not read KAI's PodGroups; use segment-size"), "subgroup-name"],
  [refused("choose the pool's nodes with a nodeSelector"), "node-pool"],
];

/** The prefixes that belong to a scheduler, so that any mark under them which is not listed is a fault. */
const SCHEDULERS: Readonly<Record<string, readonly Row[]>> = {
  "kueue.x-k8s.io/": KUEUE,
  "volcano.sh/": VOLCANO,
  "scheduling.volcano.sh/": [
    [ANNOTATION, "queue-name"],
    [HONOURED, "group-name group-min-member"],
    [ANYWAY, "group-min-resources queue-allocation-gate"],
  ],
  "yunikorn.apache.org/": YUNIKORN,
  "scheduling.x-k8s.io/": [[HONOURED, "pod-group"]],
  "kai.scheduler/": KAI,
};

/** Under these prefixes there are other marks too, which do not concern scheduling. */
const OTHERS: Readonly<Record<string, readonly Row[]>> = {
  "scheduling.k8s.io/": [[HONOURED, "group-name"]],
  // The nodes that are provisioned for the job are taken away after this time.
  "provreq.kueue.x-k8s.io/": [[ANNOTATION, "maxRunDurationSeconds"]],
  "runai/": [[LABEL, "queue"]],
  "ray.io/": [
    [HONOURED, "priority-class-name scheduler-name"],
    [ANYWAY, "gang-scheduling-enabled"],
  ],
  "alpha.jobset.sigs.k8s.io/": [[HONOURED, "exclusive-topology node-selector"]],
  // The operator writes the second as pod affinity.
  "leaderworkerset.sigs.k8s.io/": [[HONOURED, "exclusive-topology subgroup-exclusive-topology"]],
  "": [
    [HONOURED, "applicationId spark-app-selector spark-role queue priorityClassName"],
    [{ ...refused(NO_SHARES), place: "annotations" }, "gpu-fraction gpu-memory gpu-fraction-num-devices"],
    [
      { ...refused("Muster does not read KAI's PodGroups; use muster.dev/gang"), place: "annotations" },
      "pod-group-name",
    ],
  ],
};

export const SCHEDULER_PREFIXES: readonly string[] = Object.keys(SCHEDULERS);

export const MARKS: ReadonlyMap<string, MarkRule> = new Map(
  Object.entries({ ...SCHEDULERS, ...OTHERS }).flatMap(([prefix, rows]) =>
    rows.flatMap(([rule, names]) => names.split(" ").map((name) => [prefix + name, rule] as const)),
  ),
);
