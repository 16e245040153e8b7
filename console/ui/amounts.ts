import { isBytes, readQuantity, toNumber } from "../../src/model/quantity.ts";
import type { Resources } from "../../src/model/resources.ts";

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const ROUGH = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const SIZES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const NAMES = new Map([
  ["gpu", "GPU"],
  ["cpu", "CPU"],
  ["memory", "Memory"],
]);

export const MAIN_RESOURCES = ["gpu", "cpu", "memory"] as const;
export type MainResource = (typeof MAIN_RESOURCES)[number];

/** Returns undefined for a resource that is not named, which in a limit means that there is none. */
export function limitOf(resources: Resources | undefined, resource: string): number | undefined {
  const quantity = readQuantity(`${resources?.[resource]}`);
  return quantity && toNumber(quantity.amount);
}

export function amountOf(resources: Resources | undefined, resource: string): number {
  return limitOf(resources, resource) ?? 0;
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

export function count(number: number): string {
  return (number < 10 ? NUMBER : ROUGH).format(number);
}

export function counted(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function showAmount(resource: string, amount: number): string {
  if (!isBytes(resource) || amount === 0) return count(amount);
  const step = Math.min(Math.max(Math.floor(Math.log2(amount) / 10), 0), SIZES.length - 1);
  return `${ROUGH.format(amount / 1024 ** step)}\u00a0${SIZES[step]}`;
}

export function resourceName(resource: string): string {
  return NAMES.get(resource) ?? resource.replace(/^gpu\/(.*)/, (_, model: string) => model.toUpperCase());
}

/** Formats an amount with its unit, as in `8 GPU`, `4 H100` or `64 GiB`. */
export function withUnit(resource: string, amount: number): string {
  const shown = showAmount(resource, amount);
  return resource === "memory" ? shown : `${shown}\u00a0${resourceName(resource)}`;
}

/** Returns the resources' names with GPUs first. A GPU model is listed only where the plain count is absent. */
export function namesIn(resources: Resources): string[] {
  const rank = (name: string): number => (name.startsWith("gpu") ? 0 : name === "cpu" ? 1 : name === "memory" ? 2 : 3);
  const names = Object.keys(resources).filter((name) => !(name.startsWith("gpu/") && "gpu" in resources));
  return names.filter((name) => amountOf(resources, name) > 0).sort((a, b) => rank(a) - rank(b));
}

export function showResources(resources: Resources): string {
  return namesIn(resources)
    .map((name) => withUnit(name, amountOf(resources, name)))
    .join(" · ");
}

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? Math.min(Math.max((100 * part) / whole, 0), 100) : 0}%`;
}
