import { CLAIMS, hasStatus, PODS } from "../../kube/index.ts";
import type { Assessor } from "./cache/assessor.ts";
import type { PodView } from "./cache/pod-view.ts";
import { SELECTED_NODE } from "./needs/index.ts";
import { isUndecided, retryUntilDecided } from "./requests.ts";
import type { ClusterSession } from "./session.ts";

/** Thrown when it could not be learnt whether the pod is bound. */
export class BindInDoubt extends Error {}

/** Binds a pod unless it is bound already. Any error other than `BindInDoubt` means that it is not bound. */
export async function bindPod(
  session: ClusterSession,
  assessor: Assessor,
  pod: PodView,
  node: string,
  deadlineMs: number,
): Promise<"bound" | "gone"> {
  const { client } = session;
  for (const claim of assessor.claimsToSelect(pod.assessment)) await selectNode(session, claim, node, deadlineMs);
  let mayHaveHappened = false;
  const mayPass = (error: unknown): boolean => {
    mayHaveHappened ||= isUndecided(error);
    return isUndecided(error);
  };
  const bind = (options: { timeoutMs: number }): Promise<unknown> => {
    session.leases.check();
    return client.bind(pod, node, options);
  };
  try {
    await retryUntilDecided(session, deadlineMs, bind, mayPass);
    return "bound";
  } catch (error) {
    if (!mayHaveHappened && !hasStatus(error, 404, 409)) throw error;
    const found = await client.find(PODS, pod).catch((cause: Error) => {
      throw new BindInDoubt(`cannot tell whether pod ${pod.namespace}/${pod.name} was bound: ${cause.message}`);
    });
    if (found?.spec.nodeName) return "bound";
    if (!found || found.metadata.deletionTimestamp) return "gone";
    throw error;
  }
}

/** Has a claim's volume made within reach of the node. Of several pods that share a claim, the first decides. */
function selectNode(
  session: ClusterSession,
  ref: { name: string; namespace: string },
  node: string,
  deadlineMs: number,
): Promise<void> {
  const select = async (options: { timeoutMs: number }): Promise<void> => {
    const { metadata, spec } = await session.client.get(CLAIMS, ref, options);
    if (spec.volumeName || metadata.annotations?.[SELECTED_NODE]) return;
    const change = { resourceVersion: metadata.resourceVersion, annotations: { [SELECTED_NODE]: node } };
    await session.client.patch(CLAIMS, metadata, { metadata: change }, options);
  };
  return retryUntilDecided(session, deadlineMs, select, (error) => isUndecided(error) || hasStatus(error, 409));
}
