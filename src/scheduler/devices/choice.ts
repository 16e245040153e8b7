// Which of a node's devices tasks would get. All that places, counts or explains asks here.
import {
  boundOf,
  type DeviceClaim,
  type DeviceOption,
  type DeviceSource,
  SOURCE_CLAIM,
} from "../../model/devices/claim.ts";
import { type DeviceUse, WHOLE } from "../../model/devices/device.ts";
import { despiteTaints } from "../../model/devices/selection.ts";
import { GPU } from "../../model/gpus.ts";
import { tolerates } from "../../model/matching.ts";
import type { Amounts } from "../../model/resources.ts";
import { quote } from "../../model/wording.ts";
import type { Shape } from "../types.ts";
import { chooseByAmount, modelOf, needFor, plainAmountOf } from "./amounts.ts";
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
  const isClaimed = claims.length > 0 && sourcesOn(devices, shape).some(({ resource }) => resource === GPU);
  const plain = chooseByAmount(
    devices.available,
    needFor(isClaimed ? 0 : plainAmountOf(shape, GPU), shape),
    tasks,
    caps,
  );
  if (claims.length === 0) return plain;
  const search = new ClaimSearch(ledger, devices, { model: modelOf(shape.resources), caps });
  const chosen: DeviceUse[][] = [];
  for (const ofTask of plain) {
    const claimed = search.next(claims);
    if (!claimed) break;
    chosen.push([...ofTask, ...claimed]);
  }
  search.undo();
  return chosen;
}

/** Says why the node's devices would not do even if they were free, in words that complete "3 nodes …". */
export function whyNoDevices(devices: NodeDevices, shape: Shape): string | undefined {
  const { rules } = shape;
  if (rules?.gpuModel !== undefined && !devices.hasModel(rules.gpuModel)) return `with no ${rules.gpuModel} GPU`;
  if (isByAmount(devices, shape)) return undefined;
  const claims = claimsOn(devices, shape);
  const taint = claims
    .flatMap(({ requests }) => requests.map((options) => taintInTheWay(devices, options)))
    .find(Boolean);
  if (taint) return `with the taint ${taint} on devices that it needs`;
  const unmet = claims.find(({ requests }) =>
    requests.some((options) => options.every(({ selection }) => devices.candidates(selection).length === 0)),
  );
  if (unmet) return `with no device that ${nameOf(unmet)} can use`;
  const needsSource = devices.publishedOnly.includes(GPU) && plainAmountOf(shape, GPU) > 0;
  if (!needsSource || sourcesOn(devices, shape).some(({ resource }) => resource === GPU)) return undefined;
  return "with GPUs that only a resource claim can take";
}

/** Names the first of the task's claims that cannot be met on the node now, even by itself. */
export function unmetClaim(ledger: DeviceLedger, devices: NodeDevices, shape: Shape): string {
  const unmet = claimsOn(devices, shape).find((claim) => {
    const search = new ClaimSearch(ledger, devices, { model: modelOf(shape.resources), caps: undefined });
    const uses = search.next([claim]);
    search.undo();
    return !uses;
  });
  return unmet ? nameOf(unmet) : "its claims";
}

/** Returns the key of a taint without which the node would have enough devices for one of the options. */
function taintInTheWay(devices: NodeDevices, options: readonly DeviceOption[]): string | undefined {
  if (!devices.published.some(({ published }) => published.taints.length > 0)) return undefined;
  let key: string | undefined;
  for (const { selection, count } of options) {
    const [usable, all] = [devices.candidates(selection), devices.candidates(despiteTaints(selection))];
    const needed = count === "all" ? Math.max(all.length, 1) : count;
    if (usable.length >= needed) return undefined;
    const taints = all.length < needed ? [] : all.flatMap(({ device }) => device.published.taints);
    key ??= taints.find((each) => !tolerates(selection.tolerations, each))?.key;
  }
  return key;
}

function nameOf({ name }: DeviceClaim): string {
  return name === SOURCE_CLAIM ? "its request" : `its claim ${quote(name)}`;
}

/** Returns the task's own claims, and one for what it asks for by amount and this node has only as published devices. */
function claimsOn(devices: NodeDevices, shape: Shape): readonly DeviceClaim[] {
  const own = shape.rules?.deviceClaims ?? [];
  const requests = sourcesOn(devices, shape).flatMap(({ resource, selection }) => {
    const count = Math.ceil(plainAmountOf(shape, resource) / WHOLE);
    return count > 0 ? [[{ name: resource, selection, count, least: {}, most: {} }]] : [];
  });
  return requests.length > 0 ? [...own, { name: SOURCE_CLAIM, requests }] : own;
}

function sourcesOn({ publishedOnly }: NodeDevices, { rules, isSlice }: Shape): readonly DeviceSource[] {
  if (publishedOnly.length === 0) return [];
  return (rules?.deviceSources ?? (isSlice ? ANY_GPU : [])).filter(({ resource }) => publishedOnly.includes(resource));
}
