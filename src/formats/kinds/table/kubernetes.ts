// The kinds of Kubernetes itself, and of its special interest groups.
import type { Path } from "../../../model/errors.ts";
import { EACH } from "../../tree.ts";
import { type Condition, type Factor, type JobKind, ROOT } from "../job-kind.ts";
import { COMMON, cronOf, REPLICAS } from "./common.ts";

/** A batch Job has `parallelism` pods at once, and never more than its `completions`. */
function atOnce(...spec: Path): Factor {
  return { field: [...spec, "parallelism"], atMost: [...spec, "completions"] };
}

function onSetOrJob(annotation: string): Condition[] {
  return [ROOT, "template"].map((holder) => ({ field: [holder, "metadata", "annotations", annotation] }));
}

export const POD: JobKind = {
  group: "",
  versions: ["v1"],
  kind: "Pod",
  plural: "pods",
  status: {
    phase: ["status", "phase"],
    states: { Pending: "pending", Running: "running", Succeeded: "succeeded", Failed: "failed" },
    reason: ["status", "reason"],
    message: ["status", "message"],
  },
  roles: [{ at: [], name: "main", template: [] }],
  roleLabels: [],
};

export const BATCH_JOB: JobKind = {
  group: "batch",
  versions: ["v1"],
  kind: "Job",
  plural: "jobs",
  status: {
    // The last two conditions come before the end, while the Job's pods are being stopped.
    states: {
      Failed: "failed",
      Complete: "succeeded",
      Suspended: "suspended",
      FailureTarget: "running",
      SuccessCriteriaMet: "running",
    },
    started: ["status", "startTime"],
    finished: [
      ["status", "succeeded"],
      ["status", "failedIndexes"],
    ],
  },
  roles: [{ at: ["spec"], name: "main", replicas: [atOnce()], template: ["template"], isExpendable: true }],
  roleLabels: [],
  isArray: true,
  scheduling: ["spec", "scheduling"],
  ownDeletion: { dropsFinalizer: "batch.kubernetes.io/job-tracking" },
  ...COMMON,
};

export const CRON_JOB = cronOf("CronJob", {
  kind: BATCH_JOB,
  metadata: ["spec", "jobTemplate", "metadata"],
  spec: ["spec", "jobTemplate", "spec"],
});

export const JOB_SET: JobKind = {
  group: "jobset.x-k8s.io",
  versions: ["v1alpha2"],
  kind: "JobSet",
  plural: "jobsets",
  status: {
    states: {
      Failed: "failed",
      Completed: "succeeded",
      Suspended: "suspended",
      RestartingJobSet: "running",
      StartupPolicyCompleted: "running",
      StartupPolicyInProgress: "running",
    },
    started: ["status", "replicatedJobsStatus"],
  },
  roles: [
    {
      at: ["spec", "replicatedJobs", EACH],
      name: ["name"],
      replicas: [{ field: ["replicas"] }, atOnce("template", "spec")],
      leaders: REPLICAS,
      template: ["template", "spec", "template"],
      later: {
        when: [
          { field: ["dependsOn"] },
          { field: [ROOT, "spec", "startupPolicy", "startupPolicyOrder"], is: ["InOrder"], exceptFirst: true },
        ],
      },
      last: { when: [{ field: ["dependsOn", EACH, "status"], is: ["Complete"] }] },
    },
  ],
  roleLabels: [{ label: "jobset.sigs.k8s.io/replicatedjob-name" }],
  exclusive: {
    when: onSetOrJob("alpha.jobset.sigs.k8s.io/exclusive-topology"),
    // With this strategy the nodes have been labelled beforehand, and all pods are made at once.
    unless: onSetOrJob("alpha.jobset.sigs.k8s.io/node-selector"),
    label: "jobset.sigs.k8s.io/job-key",
  },
  ...COMMON,
};

const UNIT = ["spec", "leaderWorkerTemplate"];
const HAS_LEADER_TEMPLATE = [{ field: ["leaderTemplate"] }];
const IS_EXCLUSIVE = { field: [ROOT, "metadata", "annotations", "leaderworkerset.sigs.k8s.io/exclusive-topology"] };

export const LEADER_WORKER_SET: JobKind = {
  group: "leaderworkerset.x-k8s.io",
  versions: ["v1"],
  kind: "LeaderWorkerSet",
  plural: "leaderworkersets",
  status: { states: { Available: "running", UpdateInProgress: "running", Progressing: "pending" } },
  isEndless: true,
  roles: [
    { at: UNIT, name: "leader", template: ["leaderTemplate"], when: HAS_LEADER_TEMPLATE },
    { at: UNIT, name: "leader", template: ["workerTemplate"], unless: HAS_LEADER_TEMPLATE },
    {
      at: UNIT,
      name: "worker",
      replicas: [{ field: ["size"], less: 1 }],
      template: ["workerTemplate"],
      later: { when: [{ field: [ROOT, "spec", "startupPolicy"], is: ["LeaderReady"] }, IS_EXCLUSIVE] },
    },
  ],
  roleLabels: [{ label: "leaderworkerset.sigs.k8s.io/worker-index", only: ["0", "leader"] }],
  otherRole: "worker",
  ownerLabel: "leaderworkerset.sigs.k8s.io/name",
  units: { count: ["spec", "replicas"], label: "leaderworkerset.sigs.k8s.io/group-index" },
  exclusive: { when: [IS_EXCLUSIVE], label: "leaderworkerset.sigs.k8s.io/group-key" },
};
