// Builds the object that is created in a cluster for a submission.

import { QUEUE } from "../../../formats/dialects/queues.ts";
import { markedAt } from "../../../formats/dialects/values.ts";
import { isSuspended, type JobKind, type PodTarget, retargetPods, withSuspend } from "../../../formats/kinds/index.ts";
import { textAt } from "../../../formats/tree.ts";
import type { AnyObject, Draft } from "../../../kube/index.ts";
import type { ObjectSubmission } from "../../pods.ts";
import type { ClusterSession } from "../session.ts";
import { withCompanions } from "./companions.ts";
import { SUBMITTED } from "./views.ts";

/** Operators add to an object's name to name its pods and services, which have 63 characters at most. */
const LONGEST_STEM = 30;
const TIME_LIMIT = "muster.dev/time-limit";
const LABEL_VALUE = /^.{0,62}[A-Za-z0-9]$/;

/**
 * Returns the names to try: the object's own, and one that only this job would choose. They never vary, so a repeated
 * create finds its result.
 */
export function namesOf({ jobId, object, companions }: ObjectSubmission): string[] {
  const name = textAt(object, ["metadata", "name"]);
  const stem = (name ?? textAt(object, ["metadata", "generateName"]) ?? "job").slice(0, LONGEST_STEM);
  const unique = `${stem.replace(/[.-]+$/, "")}-${jobId}`;
  if (name === undefined) return [unique];
  // A Service selects its pods by the object's name, and the pods find each other by it, so the name cannot change.
  return companions.some(({ kind }) => kind === "Service") ? [name] : [name, unique];
}

export function podTargetOf({ options }: ClusterSession, { queue }: ObjectSubmission): PodTarget {
  return { schedulerName: options.schedulerNames[0] ?? "", labels: LABEL_VALUE.test(queue) ? { [QUEUE]: queue } : {} };
}

export function draftOf(
  session: ClusterSession,
  kind: JobKind,
  submission: ObjectSubmission,
  name: string,
): Draft<AnyObject> {
  const { jobId, queue, namespace, timeLimit } = submission;
  const aimed = retargetPods(kind, withCompanions(submission), podTargetOf(session, submission));
  // The jobs that this object makes take their terms from it.
  const terms = {
    ...(kind.hasChildren && { [QUEUE]: queue }),
    ...(kind.schedules && timeLimit && { [TIME_LIMIT]: timeLimit }),
  };
  const { labels, annotations } = markedAt(aimed, ["metadata"]);
  return {
    // The object was suspended only so as to wait in a queue, and it has now waited.
    ...(isSuspended(kind, aimed) ? withSuspend(kind, aimed, false) : aimed),
    metadata: {
      name,
      namespace,
      labels,
      annotations: { ...annotations, ...terms, [SUBMITTED]: session.marks.submitted(name, jobId) },
    },
  };
}
