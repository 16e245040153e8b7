import { hasStatus, type KubeToleration, PODS, type Strings } from "../../../kube/index.ts";
import type { PodToleration } from "../../../model/schemas/node-group.ts";
import type { PodView } from "../cache/pod-view.ts";
import { isUndecided, isUndecidedOrStale, retryUntilDecided } from "../requests.ts";
import type { ClusterSession } from "../session.ts";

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
  pod: PodView,
  node: string,
  deadlineMs: number,
  { tolerations = [], annotations }: PodAdditions = {},
): Promise<"bound" | "gone"> {
  const { client } = session;
  // Other taints matter only to a scheduler, so most pods need no change, and Muster no permission to make one.
  const lasting = tolerations.filter(({ effect = "NoExecute" }) => effect === "NoExecute");
  if (lasting.length > 0) await tolerate(session, pod, lasting, deadlineMs);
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
    const present: readonly KubeToleration[] = pod?.spec.tolerations ?? [];
    const missing = wanted.filter((each) => !present.some((other) => keyOf(other) === keyOf(each)));
    if (!pod || missing.length === 0) return;
    const change = {
      metadata: { resourceVersion: pod.metadata.resourceVersion },
      spec: { tolerations: [...present, ...missing] },
    };
    await session.client.patch(PODS, ref, change, options);
  };
  return retryUntilDecided(session, deadlineMs, add, isUndecidedOrStale);
}

function keyOf({ key, operator, value, effect }: KubeToleration): string {
  return [key, operator || "Equal", value, effect].join();
}
