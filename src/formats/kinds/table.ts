// The kinds of object that Muster knows as jobs. Each entry follows the source of the project that defines it.
import { textAt } from "../tree.ts";
import type { JobKind } from "./job-kind.ts";
import { CRON_WORKFLOW, WORKFLOW } from "./table/argo.ts";
import { APP_WRAPPER } from "./table/codeflare.ts";
import { KUBEFLOW_JOBS, TRAIN_JOB } from "./table/kubeflow.ts";
import { BATCH_JOB, CRON_JOB, JOB_SET, LEADER_WORKER_SET, POD } from "./table/kubernetes.ts";
import { RAY_CLUSTER, RAY_CRON_JOB, RAY_JOB, RAY_SERVICE } from "./table/ray.ts";
import { SCHEDULED_SPARK_APPLICATION, SPARK_APPLICATION } from "./table/spark.ts";
import { PADDLE_JOB, VOLCANO_CRON_JOB, VOLCANO_JOB } from "./table/volcano.ts";

export { BATCH_JOB, JOB_SET, POD, SPARK_APPLICATION, VOLCANO_JOB };

export type JobKinds = readonly JobKind[];

/** The built-in kinds. An admin may describe more. */
export const JOB_KINDS: JobKinds = [
  POD,
  BATCH_JOB,
  CRON_JOB,
  JOB_SET,
  LEADER_WORKER_SET,
  TRAIN_JOB,
  ...KUBEFLOW_JOBS,
  PADDLE_JOB,
  SPARK_APPLICATION,
  SCHEDULED_SPARK_APPLICATION,
  RAY_JOB,
  RAY_CLUSTER,
  RAY_SERVICE,
  RAY_CRON_JOB,
  VOLCANO_JOB,
  VOLCANO_CRON_JOB,
  WORKFLOW,
  CRON_WORKFLOW,
  APP_WRAPPER,
];

export function apiVersionOf({ group, versions }: JobKind, version: string = versions[0]): string {
  return group === "" ? version : `${group}/${version}`;
}

/** The API group of an object or an owner reference. */
export function groupOf(object: unknown): string {
  const apiVersion = textAt(object, ["apiVersion"]) ?? "";
  return apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));
}

/** The entry for an object or an owner reference, of whatever version. */
export function jobKindOf(object: unknown, kinds: JobKinds = JOB_KINDS): JobKind | undefined {
  if (textAt(object, ["apiVersion"]) === undefined) return undefined;
  const [group, kind] = [groupOf(object), textAt(object, ["kind"])];
  return kinds.find((each) => each.group === group && each.kind === kind);
}
