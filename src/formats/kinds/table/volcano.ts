// The kinds of Volcano, and of Paddle's own operator, which has taken over its phases.
import { EACH } from "../../tree.ts";
import type { JobKind } from "../job-kind.ts";
import { COMMON, cronOf, REPLICAS } from "./common.ts";

export const VOLCANO_JOB: JobKind = {
  group: "batch.volcano.sh",
  versions: ["v1alpha1"],
  kind: "Job",
  plural: "jobs",
  status: {
    phase: ["status", "state", "phase"],
    states: {
      Pending: "pending",
      Running: "running",
      Restarting: "running",
      Completing: "running",
      Terminating: "running",
      Aborting: "running",
      Aborted: "suspended",
      Completed: "succeeded",
      Failed: "failed",
      Terminated: "failed",
    },
    reason: ["status", "state", "reason"],
    message: ["status", "state", "message"],
  },
  roles: [
    {
      at: ["spec", "tasks", EACH],
      name: ["name"],
      replicas: [{ field: ["replicas"], unset: 0 }],
      template: ["template"],
      later: { when: [{ field: ["dependsOn"] }] },
    },
  ],
  roleLabels: [{ label: "volcano.sh/task-spec" }],
  ownDeletion: { setsAnnotation: "volcano.sh/controller-out-of-sync" },
  queue: ["spec", "queue"],
  minAvailable: ["spec", "minAvailable"],
  priorityClass: ["spec", "priorityClassName"],
  ttlSeconds: COMMON.ttlSeconds,
};

export const VOLCANO_CRON_JOB = cronOf("CronJob", {
  kind: VOLCANO_JOB,
  metadata: ["spec", "jobTemplate", "metadata"],
  spec: ["spec", "jobTemplate", "spec"],
});

export const PADDLE_JOB: JobKind = {
  group: "batch.paddlepaddle.org",
  versions: ["v1"],
  kind: "PaddleJob",
  plural: "paddlejobs",
  status: {
    phase: ["status", "phase"],
    states: {
      Pending: "pending",
      Starting: "pending",
      Running: "running",
      Scaling: "running",
      Restarting: "running",
      Completing: "running",
      Terminating: "running",
      Aborting: "running",
      Aborted: "suspended",
      Completed: "succeeded",
      Succeed: "succeeded",
      Failed: "failed",
      Terminated: "failed",
    },
  },
  roles: ["ps", "worker", "heter"].map((role) => ({ at: ["spec", role], replicas: REPLICAS, template: ["template"] })),
  roleLabels: [{ label: "paddle-res-type" }],
  queue: ["spec", "schedulingPolicy", "queue"],
  minAvailable: ["spec", "schedulingPolicy", "minAvailable"],
  priorityClass: ["spec", "schedulingPolicy", "priorityClass"],
};
