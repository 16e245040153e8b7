import type { DeviceClass, ResourceClaim, ResourceClaimTemplate } from "../../../kube/index.ts";
import type { Inventory } from "./inventory.ts";
import { deviceId, type PoolDevice } from "./pool.ts";

/** What is known of the cluster's devices just now. */
export interface DeviceContext extends Pick<Inventory, "survey" | "partitionFor"> {
  /** Why no claim can be evaluated, in words that complete "the cluster …". */
  whyUnavailable(): string | undefined;
  claim(namespace: string, name: string): ResourceClaim | undefined;
  template(namespace: string, name: string): ResourceClaimTemplate | undefined;
  /** Whether a pod is being deleted or has finished. It is undefined for a pod that is not known. */
  isEnding(pod: { namespace: string; name: string; uid: string }): boolean | undefined;
  classNamed(name: string): DeviceClass | undefined;
  classBacking(resource: string): DeviceClass | undefined;
  /** Of a device that no slice lists just now, only its resource can be told. */
  device(pool: { driver: string; pool: string }, name: string): PoolDevice | { readonly resource: string };
}

export function contextOver(
  inventory: Inventory,
  claims: Pick<DeviceContext, "whyUnavailable" | "claim" | "template" | "isEnding">,
): DeviceContext {
  return {
    ...claims,
    survey: (selection) => inventory.survey(selection),
    partitionFor: (share) => inventory.partitionFor(share),
    classNamed: (name) => inventory.classes.named(name),
    classBacking: (resource) => inventory.classes.backing(resource),
    device: (pool, device) =>
      inventory.find(deviceId({ ...pool, device })) ?? { resource: inventory.classes.resourceOfDriver(pool.driver) },
  };
}
