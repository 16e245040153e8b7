// Takes back the devices of pods that Muster did not bind after all, whether the bind failed or the server crashed.
import { hasStatus, PODS, RESOURCE_CLAIMS, type ResourceClaim } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { KeyedLock } from "../../../runtime/keyed-lock.ts";
import { controllerIn } from "../background.ts";
import { EXTENDED_ANNOTATION, keyOf } from "../devices/allocated.ts";
import type { DeviceHolds } from "../devices/holds.ts";
import type { ClusterSession } from "../session.ts";
import { FINALIZER } from "./devices.ts";

const RETRY = { firstMs: 100, longestMs: 60_000 };

export function releaseAbandoned(session: ClusterSession, holds: DeviceHolds, lock: KeyedLock): void {
  const claims = controllerIn<string>(session, {
    workers: 16,
    backoff: RETRY,
    reconcile: (key) => lock.run(key, () => release(session, holds, key)),
    onError: (claim, error) => {
      if (!hasStatus(error, 409))
        session.log.warn({ claim, cause: messageOf(error) }, "cannot release a resource claim");
    },
  });
  holds.onAbandoned = ({ metadata }) => claims.add(keyOf(metadata));
}

async function release(session: ClusterSession, holds: DeviceHolds, key: string): Promise<void> {
  const { client, leases } = session;
  const [namespace, name = ""] = key.split("/");
  const claim = await client.find(RESOURCE_CLAIMS, { namespace, name });
  if (!claim) return;
  const { metadata, status: { reservedFor = [] } = {} } = claim;
  const left: typeof reservedFor = [];
  for (const consumer of reservedFor) {
    // The watch may not show yet that the pod has been bound.
    const pod = holds.isAbandonedBy(consumer.uid) && (await client.find(PODS, { ...consumer, namespace }));
    if (pod === false || pod?.spec.nodeName || !holds.isAbandonedBy(consumer.uid)) left.push(consumer);
  }
  if (left.length === reservedFor.length) return;
  leases.check();
  // A claim without the finalizer was allocated by hand, and keeps its devices.
  const isFreed = left.length === 0 && metadata.finalizers?.includes(FINALIZER);
  const status = isFreed ? { reservedFor: null, allocation: null, devices: null } : { reservedFor: left };
  const { resourceVersion } = metadata;
  const released = await client.patch(
    RESOURCE_CLAIMS,
    metadata,
    { metadata: { resourceVersion }, status },
    { subresource: "status" },
  );
  if (isFreed) await cleanUp(session, released);
}

/** The next try makes a new claim for a pod's extended resources, since their devices depend on its node. */
async function cleanUp({ client }: ClusterSession, { metadata }: ResourceClaim): Promise<void> {
  const { resourceVersion, finalizers = [], annotations } = metadata;
  const others = finalizers.filter((each) => each !== FINALIZER);
  await client.patch(RESOURCE_CLAIMS, metadata, { metadata: { resourceVersion, finalizers: others } });
  if (annotations?.[EXTENDED_ANNOTATION]) await client.delete(RESOURCE_CLAIMS, metadata);
}
