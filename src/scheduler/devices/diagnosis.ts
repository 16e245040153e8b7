// Why a node's devices do not fit a task.
import { type DeviceClaim, type DeviceOption, SOURCE_CLAIM } from "../../model/devices/claim.ts";
import { WHOLE } from "../../model/devices/device.ts";
import { despiteTaints } from "../../model/devices/selection.ts";
import { GPU } from "../../model/gpus.ts";
import { tolerates } from "../../model/matching.ts";
import type { Amounts, Shortfall } from "../../model/resources.ts";
import { quote } from "../../model/wording.ts";
import type { Shape } from "../types.ts";
import { narrowedModel, needOf, plainAmountOf } from "./amounts.ts";
import { claimsItsGpus, claimsOn, isByAmount, mayTakeGpu } from "./choice.ts";
import { ClaimSearch } from "./claim-search.ts";
import type { DeviceLedger } from "./ledger.ts";
import type { NodeDevices } from "./node-devices.ts";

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
  if (!needsSource || claimsItsGpus(devices, shape)) return undefined;
  return "with GPUs that only a resource claim can take";
}

/** Names the first of the task's claims that cannot be met on the node now, even by itself. */
export function unmetClaim(ledger: DeviceLedger, devices: NodeDevices, shape: Shape): string {
  const unmet = claimsOn(devices, shape).find((claim) => {
    const search = new ClaimSearch(ledger, devices, { model: narrowedModel(shape.resources), caps: undefined });
    const uses = search.next([claim]);
    search.undo();
    return !uses;
  });
  return unmet ? nameOf(unmet) : "its claims";
}

/** Says so if the queue may take none of the node's models. */
export function whyCapped(devices: NodeDevices, shape: Shape, modelCaps: Amounts | undefined): string | undefined {
  const wholes = modelCaps && mayTakeGpu(shape) ? devices.wholes : [];
  const isCapped = wholes.length > 0 && wholes.every(({ model = "" }) => modelCaps?.get(model) === 0n);
  return isCapped ? "with a GPU model that its queue limits" : undefined;
}

/** Returns the shortfall of a node that has enough GPU in all, but not on devices that the task can use. */
export function shortfallByDevice(devices: NodeDevices, shape: Shape, modelCaps: Amounts | undefined): Shortfall {
  const need = needOf(shape);
  const usable = devices.available
    .filter(({ model = "" }) => model === (need.model ?? model) && modelCaps?.get(model) !== 0n)
    .map(({ free }) => free);
  const free = need.each < WHOLE ? (usable.at(-1) ?? 0) : usable.filter((each) => each === WHOLE).length * WHOLE;
  return { resource: GPU, needed: shape.resources.get(GPU) ?? 0n, free: BigInt(free) };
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
