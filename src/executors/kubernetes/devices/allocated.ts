// The devices that a claim has already.
import type { DeviceResult, ResourceClaim } from "../../../kube/index.ts";
import { type DeviceUse, partOf, WHOLE } from "../../../model/devices/device.ts";
import { countersOf, qualified } from "../../../model/devices/selection.ts";
import { SHARE_ANNOTATION } from "../marks.ts";
import type { DeviceContext } from "./context.ts";
import { amountOf, deviceId, type PoolDevice } from "./pool.ts";

/** Marks a claim that a scheduler has made for a pod's extended resources. */
export const EXTENDED_ANNOTATION = "resource.kubernetes.io/extended-resource-claim";

export interface Allocated {
  readonly uses: readonly DeviceUse[];
  /** What the uses are charged, by resource. */
  readonly resources: Map<string, bigint>;
  /** The node whose own devices they are, if they are any node's. */
  readonly node: string | undefined;
}

export function resultsOf({ status }: ResourceClaim): readonly DeviceResult[] {
  return status?.allocation?.devices?.results ?? [];
}

export function isReservedFor({ status }: ResourceClaim, podUid: string | undefined): boolean {
  return status?.reservedFor?.some(({ uid }) => uid === podUid) ?? false;
}

export function keyOf({ namespace, name }: { readonly namespace?: string; readonly name: string }): string {
  return `${namespace}/${name}`;
}

/** `as` says what the uses call the claim. Without `isCharged` they are those of a task that another pays for. */
export function allocatedTo(
  claim: ResourceClaim,
  as: Pick<DeviceUse, "claim" | "sharedAs">,
  isCharged: boolean,
  context: DeviceContext,
): Allocated {
  const resources = new Map<string, bigint>();
  // A share of a GPU is charged as it was asked for, though the device that serves it may be slightly smaller.
  const share = Math.min(Number(amountOf(claim.metadata.annotations?.[SHARE_ANNOTATION])), WHOLE);
  const pinned = claim.status?.allocation?.nodeSelector?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
  let node: string | undefined;
  const uses = resultsOf(claim).map((result): DeviceUse => {
    const device = context.device(result, result.device);
    const listed = "id" in device ? device : undefined;
    const consumed = result.shareID === undefined ? undefined : consumedIn(result);
    const resource = listed || pinned ? device.resource : undefined;
    const isFree = !isCharged || result.adminAccess || resource === undefined;
    const amount = isFree ? 0 : Math.max(listed ? sizeOf(listed, consumed) : consumed ? 0 : WHOLE, share);
    if (resource !== undefined && amount > 0) resources.set(resource, (resources.get(resource) ?? 0n) + BigInt(amount));
    node ??= listed ? listed.source.access.nodeName : pinned;
    const counters = listed && countersOf(listed);
    return {
      id: deviceId(result),
      amount,
      ...as,
      option: result.request,
      consumed,
      counters,
      isAdmin: result.adminAccess || undefined,
    };
  });
  return { uses, resources, node };
}

function consumedIn({ consumedCapacity = {}, driver }: DeviceResult): Record<string, string> {
  return Object.fromEntries(
    Object.entries(consumedCapacity).map(([name, text]) => [qualified(name, driver), `${amountOf(text)}`]),
  );
}

function sizeOf({ partition, published }: PoolDevice, consumed: Record<string, string> | undefined): number {
  const size = partition?.size ?? WHOLE;
  if (!consumed) return size;
  const parts = [...published.capacity].map(([name, { value }]) => ({
    name,
    amount: BigInt(consumed[name] ?? 0),
    limit: value,
  }));
  return Math.floor((size * partOf(parts)) / WHOLE);
}
