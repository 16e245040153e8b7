// Writes what the scheduler has chosen as the allocation of a claim.
import { randomUUID } from "node:crypto";
import type { ClaimAllocation, DeviceResult, NodeSelector, ResourceClaimSpec } from "../../../kube/index.ts";
import { coversOption } from "../../../model/devices/claim.ts";
import type { DeviceUse } from "../../../model/devices/device.ts";
import { UNIT } from "../../../model/quantity.ts";
import type { Inventory } from "./inventory.ts";
import type { PoolDevice } from "./pool.ts";
import { optionsIn } from "./requests.ts";

/** The `option` of each use must be a request of the spec. It throws if a device is no longer published. */
export function allocationFor(
  { devices: { requests = [], config = [] } = {} }: ResourceClaimSpec,
  uses: readonly DeviceUse[],
  node: string,
  inventory: Inventory,
): ClaimAllocation {
  const options = new Map(requests.flatMap(optionsIn));
  const devices = uses.map(({ id }) => deviceCalled(id, inventory));
  const results = uses.map(({ option: request = "", consumed, isAdmin }, at): DeviceResult => {
    const { published, source } = devices[at] as PoolDevice;
    const { pool, name, bindingConditions, bindingFailureConditions, skipNodeOperations } = source;
    return {
      request,
      driver: published.driver,
      pool,
      device: name,
      adminAccess: isAdmin,
      tolerations: options.get(request)?.tolerations,
      bindingConditions,
      bindingFailureConditions,
      skipNodeOperations,
      shareID: consumed && randomUUID(),
      consumedCapacity: consumed && capacityFor(consumed, published.driver),
    };
  });
  const chosen = [...new Set(results.map(({ request }) => request))];
  const byClass = new Map<string, string[]>();
  for (const request of chosen) {
    const name = options.get(request)?.deviceClassName ?? "";
    byClass.set(name, [...(byClass.get(name) ?? []), request]);
  }
  const ofClasses = [...byClass].flatMap(([name, requests]) =>
    (inventory.classes.named(name)?.spec.config ?? []).map((each) => ({
      ...each,
      source: "FromClass" as const,
      requests,
    })),
  );
  const ofClaim = config
    .filter(({ requests = [] }) => requests.length === 0 || chosen.some((option) => coversOption(requests, option)))
    .map((each) => ({ ...each, source: "FromClaim" as const }));
  const waits = results.some(({ bindingConditions }) => bindingConditions);
  return {
    devices: { results, config: [...ofClasses, ...ofClaim] },
    nodeSelector: selectorFor(devices, node),
    allocationTimestamp: waits ? new Date().toISOString() : undefined,
  };
}

export function deviceCalled(id: string, inventory: Inventory): PoolDevice {
  const device = inventory.find(id);
  if (!device) throw new Error(`the device ${id} is no longer published`);
  return device;
}

/** Drivers name their own capacities without their domain, and kube-scheduler adds up by the names as written. */
export function capacityFor(consumed: Readonly<Record<string, string>>, driver: string): Record<string, string> {
  const written = (amount: bigint): string => (amount % UNIT === 0n ? `${amount / UNIT}` : `${amount}m`);
  return Object.fromEntries(
    Object.entries(consumed).map(([name, amount]) => [name.replace(`${driver}/`, ""), written(BigInt(amount))]),
  );
}

/** Says where all of the devices can be reached. A slice's selector has exactly one term. */
function selectorFor(devices: readonly PoolDevice[], node: string): NodeSelector | undefined {
  if (devices.some(({ source }) => source.access.nodeName || source.bindsToNode))
    return { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }] };
  const selectors = new Set(devices.flatMap(({ source }) => source.access.nodeSelector ?? []));
  const terms = [...selectors].flatMap(({ nodeSelectorTerms }) => nodeSelectorTerms);
  const matchExpressions = terms.flatMap((term) => term.matchExpressions ?? []);
  const matchFields = terms.flatMap((term) => term.matchFields ?? []);
  return terms.length > 0 ? { nodeSelectorTerms: [{ matchExpressions, matchFields }] } : undefined;
}
