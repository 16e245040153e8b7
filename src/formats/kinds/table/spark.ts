// The kinds of Kubeflow's Spark operator. How many executors there are, and what the pods request, follows
// Spark's own settings, which ../spark.ts reads.
import type { JobKind } from "../job-kind.ts";
import { cronOf } from "./common.ts";

export const SPARK_APPLICATION: JobKind = {
  group: "sparkoperator.k8s.io",
  versions: ["v1beta2"],
  kind: "SparkApplication",
  plural: "sparkapplications",
  status: {
    phase: ["status", "applicationState", "state"],
    states: {
      SUBMITTED: "pending",
      // The operator tries again, or moves on to FAILED.
      SUBMISSION_FAILED: "pending",
      PENDING_RERUN: "pending",
      INVALIDATING: "pending",
      RESUMING: "pending",
      RUNNING: "running",
      SUCCEEDING: "running",
      FAILING: "running",
      SUSPENDING: "running",
      SUSPENDED: "suspended",
      COMPLETED: "succeeded",
      FAILED: "failed",
    },
    message: ["status", "applicationState", "errorMessage"],
  },
  roles: [{ at: ["spec", "driver"] }, { at: ["spec", "executor"], later: {}, isExpendable: true }],
  roleLabels: [{ label: "spark-role" }],
  pods: ["driver", "executor"].map((role) => ({
    at: ["spec"],
    metadata: [role],
    schedulerName: [role, "schedulerName"],
  })),
  podMetadata: ["driver", "executor"].map((role) => ["spec", role, "template", "metadata"]),
  overrides: [
    ...["driver", "executor"].map((role) => ["spec", role, "template", "spec", "schedulerName"]),
    ["spec", "batchScheduler"],
    ["spec", "sparkConf", "spark.kubernetes.scheduler.name"],
    ["spec", "sparkConf", "spark.kubernetes.driver.scheduler.name"],
    ["spec", "sparkConf", "spark.kubernetes.executor.scheduler.name"],
  ],
  ownPodSpecs: true,
  isArray: true,
  survivesLoss: true,
  suspend: ["spec", "suspend"],
  queue: ["spec", "batchSchedulerOptions", "queue"],
  priorityClass: ["spec", "batchSchedulerOptions", "priorityClassName"],
  ttlSeconds: ["spec", "timeToLiveSeconds"],
};

export const SCHEDULED_SPARK_APPLICATION = cronOf(
  "ScheduledSparkApplication",
  { kind: SPARK_APPLICATION, metadata: ["metadata"], spec: ["spec", "template"] },
  {
    phase: ["status", "scheduleState"],
    states: { Validating: "pending", Scheduled: "running", FailedValidation: "failed" },
    message: ["status", "reason"],
  },
);
