// Which of a node's devices tasks would get. All that places, counts or explains asks here.
import { boundOf, type DeviceClaim, type DeviceSource, SOURCE_CLAIM } from "../../model/devices/claim.ts";
import { type DeviceUse, WHOLE } from "../../model/devices/device.ts";
import { GPU } from "../../model/gpus.ts";
import type { Amounts } from "../../model/resources.ts";
import type { Shape } from "../types.ts";
import { chooseByAmount, narrowedModel, needFor, plainAmountOf } from "./amounts.ts";
import { ClaimSearch } from "./claim-search.ts";
import type { DeviceLedger } from "./ledger.ts";
import type { NodeDevices } from "./node-devices.ts";

/** A slice of a sum stands for pods that do not exist yet, and they may come with claims for any GPU. */
const ANY_GPU: readonly DeviceSource[] = [{ resource: GPU, selection: { selectors: [], resource: GPU } }];

/** Whether the task may be charged for a GPU, on some node. */
export function mayTakeGpu({ resources, rules }: Shape): boolean {
  return resources.has(GPU) || (rules?.deviceClaims !== undefined && boundOf(rules.deviceClaims, "most").has(GPU));
}

/** Whether amounts alone say how many such tasks fit on the node's devices. */
export function isByAmount(devices: NodeDevices, shape: Shape): boolean {
  if (shape.rules?.deviceClaims) return false;
  return devices.published.length === 0 || !(shape.resources.has(GPU) || shape.rules?.deviceSources);
}

/** Chooses the devices for each of up to so many tasks. No more is taken of a model than `caps` has for it. */
export function chooseDevices(
  ledger: DeviceLedger,
  devices: NodeDevices,
  shape: Shape,
  tasks: number,
  caps?: Amounts,
): (readonly DeviceUse[])[] {
  const claims = claimsOn(devices, shape);
  const isClaimed = claims.length > 0 && claimsItsGpus(devices, shape);
  const plain = chooseByAmount(
    devices.available,
    needFor(isClaimed ? 0 : plainAmountOf(shape, GPU), shape),
    tasks,
    caps,
  );
  if (claims.length === 0) return plain;
  const search = new ClaimSearch(ledger, devices, { model: narrowedModel(shape.resources), caps });
  const chosen: DeviceUse[][] = [];
  for (const ofTask of plain) {
    const claimed = search.next(claims);
    if (!claimed) break;
    chosen.push([...ofTask, ...claimed]);
  }
  search.undo();
  return chosen;
}

/** Returns the task's own claims, and one for what it asks for by amount and this node has only as published devices. */
export function claimsOn(devices: NodeDevices, shape: Shape): readonly DeviceClaim[] {
  const own = shape.rules?.deviceClaims ?? [];
  const requests = sourcesOn(devices, shape).flatMap(({ resource, selection }) => {
    const count = Math.ceil(plainAmountOf(shape, resource) / WHOLE);
    return count > 0 ? [[{ name: resource, selection, count, least: {}, most: {} }]] : [];
  });
  return requests.length > 0 ? [...own, { name: SOURCE_CLAIM, requests }] : own;
}

/** Whether a claim serves the task's plain request for GPUs on this node. */
export function claimsItsGpus(devices: NodeDevices, shape: Shape): boolean {
  return sourcesOn(devices, shape).some(({ resource }) => resource === GPU);
}

function sourcesOn({ publishedOnly }: NodeDevices, { rules, isSlice }: Shape): readonly DeviceSource[] {
  if (publishedOnly.length === 0) return [];
  return (rules?.deviceSources ?? (isSlice ? ANY_GPU : [])).filter(({ resource }) => publishedOnly.includes(resource));
}
