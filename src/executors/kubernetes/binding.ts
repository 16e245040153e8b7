import { CLAIMS, hasStatus, PODS, type Strings } from "../../kube/index.ts";
import type { PodToleration } from "../../model/schemas/node-group.ts";
import type { Assessor } from "./cache/assessor.ts";
import type { PodView } from "./cache/pod-view.ts";
import { SELECTED_NODE } from "./needs/index.ts";
import { isUndecided, retryUntilDecided } from "./requests.ts";
import type { ClusterSession } from "./session.ts";

/** Thrown when it could not be learnt whether the pod is bound. */
export class BindInDoubt extends Error {}

/** What a pod is given along with its node. */
export interface PodAdditions {
  readonly tolerations?: readonly PodToleration[];
  readonly annotations?: Strings;
}

/** Binds a pod unless it is bound already. Any error other than `BindInDoubt` means that it is not bound. */
export async function bindPod(
  session: ClusterSession,
  assessor: Assessor,
  pod: PodView,
  node: string,
  deadlineMs: number,
  { tolerations = [], annotations }: PodAdditions = {},
): Promise<"bound" | "gone"> {
  const { client } = session;
  // Other taints matter only to a scheduler, so most pods need no change, and Muster no permission to make one.
  const lasting = tolerations.filter(({ effect = "NoExecute" }) => effect === "NoExecute");
  if (lasting.length > 0) await tolerate(session, pod, lasting, deadlineMs);
  for (const claim of assessor.claimsToSelect(pod.assessment)) await selectNode(session, claim, node, deadlineMs);
  let mayHaveHappened = false;
  const mayPass = (error: unknown): boolean => {
    mayHaveHappened ||= isUndecided(error);
    return isUndecided(error);
  };
  const bind = (options: { timeoutMs: number }): Promise<unknown> => {
    session.leases.check();
    return client.bind(pod, node, { ...options, annotations });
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

/** Adds tolerations to a pod, which a node with a NoExecute taint would otherwise evict. */
function tolerate(
  session: ClusterSession,
  ref: PodView,
  wanted: readonly PodToleration[],
  deadlineMs: number,
): Promise<void> {
  const add = async (options: { timeoutMs: number }): Promise<void> => {
    const pod = await session.client.find(PODS, ref, options);
    const present: readonly PodToleration[] = pod?.spec.tolerations ?? [];
    const missing = wanted.filter((each) => !present.some((other) => keyOf(other) === keyOf(each)));
    if (!pod || missing.length === 0) return;
    const change = {
      metadata: { resourceVersion: pod.metadata.resourceVersion },
      spec: { tolerations: [...present, ...missing] },
    };
    await session.client.patch(PODS, ref, change, options);
  };
  return retryUntilDecided(session, deadlineMs, add, (error) => isUndecided(error) || hasStatus(error, 409));
}

function keyOf({ key, operator, value, effect }: PodToleration): string {
  return [key, operator || "Equal", value, effect].join();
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
