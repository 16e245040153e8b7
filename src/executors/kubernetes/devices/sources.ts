// Plain requests, such as for `nvidia.com/gpu`, that published devices can serve.
import {
  boundOf,
  type DeviceClaim,
  type DeviceOption,
  type DeviceSource,
  type Selection,
  SOURCE_CLAIM,
} from "../../../model/devices/claim.ts";
import { WHOLE } from "../../../model/devices/device.ts";
import { GPU, isShare } from "../../../model/gpus.ts";
import type { Needs } from "../../../model/needs.ts";
import { addTo } from "../../../model/resources.ts";
import type { Obstacle } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";
import type { DeviceContext } from "./context.ts";
import { DeviceObstacle, obstacleFrom, optionFor, type Read, selectionOf } from "./requests.ts";

const NO_SHARES = "no driver offers a shared GPU, or a partition of one, for such a share; ask for whole GPUs";

/**
 * Adds to the needs of a pod that has no node the devices that may serve its requests. With `isOwn`, Muster makes the pod,
 * and can give it a claim for any GPU that some class has. It returns the same object if there is nothing to add.
 */
export function withSources(needs: Needs, context: DeviceContext, isOwn = false): Needs {
  const claimed = boundOf(needs.rules?.deviceClaims ?? [], "least");
  const resources = new Map(needs.resources);
  const sources: DeviceSource[] = [];
  const requests: DeviceClaim["requests"][number][] = [];
  let obstacle: Obstacle | undefined;
  let mayBeRemote: true | undefined;
  for (const [resource, all] of needs.resources) {
    const amount = all - (claimed.get(resource) ?? 0n);
    if (amount <= 0n || !(resource === GPU || resource.includes("/"))) continue;
    try {
      const found = resource === GPU && isOwn ? ownGpus(amount, context) : backed(resource, amount, context);
      if (!found) continue;
      if ("source" in found) {
        sources.push({ resource, selection: found.source });
        continue;
      }
      resources.set(resource, all - amount);
      addTo(resources, boundOf([{ name: SOURCE_CLAIM, requests: [[found.value]] }], "least"));
      if (resources.get(resource) === 0n) resources.delete(resource);
      requests.push([found.value]);
      mayBeRemote ||= found.mayBeRemote || undefined;
    } catch (error) {
      obstacle ??= obstacleFrom(error);
    }
  }
  if (sources.length + requests.length === 0 && !obstacle) return needs;
  const claims = [
    ...(needs.rules?.deviceClaims ?? []),
    ...(requests.length > 0 ? [{ name: SOURCE_CLAIM, mayBeRemote, requests }] : []),
  ];
  const rules = {
    ...needs.rules,
    obstacle: needs.rules?.obstacle ?? obstacle,
    deviceClaims: claims.length > 0 ? claims : undefined,
    deviceSources: sources.length > 0 ? sources : undefined,
  };
  return { ...needs, resources, rules };
}

/** Either a source, which leaves the request as it is, or a claim's option that takes its place. */
type Served = { readonly source: Selection } | Read<DeviceOption>;

function ownGpus(amount: bigint, context: DeviceContext): Served | undefined {
  const each = isShare(amount) ? Number(amount) : WHOLE;
  const share = { amount: each, most: each < WHOLE ? context.partitionFor(each) : WHOLE };
  const wanted = { selectors: [], resource: GPU, hasGpuClass: true, share };
  const { selection, mostOnANode } = context.survey(wanted);
  if (each === WHOLE) return mostOnANode > 0 ? { source: selection } : undefined;
  if (mostOnANode === 0) throw new DeviceObstacle("Unsupported", NO_SHARES, true);
  return optionFor({ name: GPU, count: 1 }, selection, "its share of a GPU", context);
}

function backed(resource: string, amount: bigint, context: DeviceContext): Served | undefined {
  const deviceClassName = context.classBacking(resource)?.metadata.name;
  if (deviceClassName === undefined) return undefined;
  const subject = `the device class ${quote(deviceClassName)}, which serves its ${resource}`;
  const wanted = selectionOf({ deviceClassName }, subject, context);
  const { amounts, hasRemote, error, faultyPool } = context.survey(wanted);
  // Nodes may have the resource from a device plugin, so a class that finds nothing keeps no pod waiting.
  const isItsOwn =
    amounts.has(resource) || (amounts.size === 0 && !hasRemote && (resource === GPU || !(error ?? faultyPool)));
  if (isItsOwn) return { source: context.survey({ ...wanted, resource }).selection };
  return optionFor({ name: resource, count: Math.ceil(Number(amount) / WHOLE) }, wanted, subject, context);
}
