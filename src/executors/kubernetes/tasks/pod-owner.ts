import { NAMESPACES, type OwnerReference } from "../../../kube/index.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import { retryUntilDecided, WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";

/**
 * The owners of a pod that Muster makes. `kubectl drain` evicts a pod only if it names a controller, and the garbage
 * collector deletes a pod whose owner is gone. So the controller is the pod's namespace, which cannot go before the pod
 * does, and costs no object or permission. A namespace that does not exist gives none, and its pod is refused anyway.
 */
export async function podOwners(session: ClusterSession, cache: ClusterCache, name: string): Promise<OwnerReference[]> {
  const uid = cachedUid(cache, name) ?? (await currentUid(session, name));
  return uid === undefined ? [] : [{ apiVersion: "v1", kind: "Namespace", name, uid, controller: true }];
}

/** A namespace that is being deleted may have been made anew since, under another UID. */
function cachedUid({ context }: ClusterCache, name: string): string | undefined {
  for (const { metadata } of context.namespaces()) {
    if (metadata.name === name && !metadata.deletionTimestamp) return metadata.uid;
  }
  return undefined;
}

/** Muster may list namespaces, but not get one. */
async function currentUid(session: ClusterSession, name: string): Promise<string | undefined> {
  const [found] = await retryUntilDecided(session, Date.now() + WRITE_TIMEOUT_MS, (options) =>
    session.client.list(NAMESPACES, { ...options, fieldSelector: `metadata.name=${name}` }),
  );
  return found?.metadata.uid;
}
