import { PODS } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { ClusterSession } from "../session.ts";

/**
 * Sets the condition that kube-scheduler sets, so that a Job's `podFailurePolicy` can tell a preemption from a fault.
 * It changes `metadata` along with it, and does not throw.
 */
export async function markPreempted(
  session: ClusterSession,
  pod: PodView,
  message: string,
  metadata?: object,
): Promise<void> {
  const lastTransitionTime = new Date().toISOString();
  const sign = {
    type: "DisruptionTarget",
    status: "True",
    reason: "PreemptionByScheduler",
    message,
    lastTransitionTime,
  };
  await session.client
    .patch(PODS, pod, { metadata, status: { conditions: [sign] } }, { type: "strategic", subresource: "status" })
    .catch((error) => session.log.warn({ id: pod.uid, cause: messageOf(error) }, "cannot mark a pod as preempted"));
}
