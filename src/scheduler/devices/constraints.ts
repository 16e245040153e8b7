// A claim's constraints on the attributes of its devices.
import { coversOption, type DeviceConstraint } from "../../model/devices/claim.ts";
import type { PublishedDevice } from "../../model/devices/device.ts";

export interface Pick {
  readonly option: string;
  readonly device: PublishedDevice;
}

/** Whether the constraint holds among these devices, if it did without the last. A single value is a list of one. */
export function holds(constraint: DeviceConstraint, picks: readonly Pick[]): boolean {
  const last = picks.at(-1);
  if (!last || !coversOption(constraint.requests, last.option)) return true;
  const own = valuesOf(last.device, constraint);
  const others = picks
    .slice(0, -1)
    .filter(({ option }) => coversOption(constraint.requests, option))
    .map(({ device }) => valuesOf(device, constraint));
  if (constraint.type === "match") return own.some((value) => others.every((values) => values.includes(value)));
  return own.length > 0 && own.every((value) => !others.some((values) => values.includes(value)));
}

/** Values of different types are never equal. */
export function valuesOf({ published }: PublishedDevice, { attribute }: DeviceConstraint): string[] {
  return [published.attributes.get(attribute) ?? []]
    .flat()
    .map((value) => (typeof value === "object" ? `version ${value.version}` : `${typeof value} ${value}`));
}
