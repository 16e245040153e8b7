import { formatQuantity, parseQuantity, showQuantity } from "./quantity.ts";

/** Resources as people write them: `{cpu: "0.5", memory: "4Gi"}`. */
export type Resources = Readonly<Record<string, string>>;

/** Resources for arithmetic, in thousandths. An absent name means none; in a limit it means no limit. */
export type Amounts = ReadonlyMap<string, bigint>;

export const NOTHING: Amounts = new Map();

export function toAmounts(resources: Readonly<Record<string, string | number>> = {}): Amounts {
  return new Map(Object.entries(resources).map(([name, written]) => [name, parseQuantity(name, written)]));
}

export function toResources(amounts: Amounts): Resources {
  return Object.fromEntries([...amounts].map(([name, amount]) => [name, formatQuantity(name, amount)]));
}

/** Adds `times` of `amounts` to `total`, or takes them away if `times` is negative. */
export function addTo(total: Map<string, bigint>, amounts: Amounts, times = 1): void {
  // This is the scheduler's hottest loop, in which `for … of` would make a pair for each entry.
  amounts.forEach((amount, name) => {
    const before = total.get(name) ?? 0n;
    const sum = times === 1 ? before + amount : times === -1 ? before - amount : before + amount * BigInt(times);
    if (sum === 0n) total.delete(name);
    else total.set(name, sum);
  });
}

export function covers(available: Amounts, needed: Amounts): boolean {
  for (const [name, amount] of needed) {
    if (amount > 0n && amount > (available.get(name) ?? 0n)) return false;
  }
  return true;
}

/** Equal amounts give equal keys. */
export function amountsKey(amounts: Amounts): string {
  const terms: string[] = [];
  amounts.forEach((amount, name) => void terms.push(`${name}=${amount}`));
  return terms.sort().join();
}

export function showAmount(resource: string, amount: bigint): string {
  return `${showQuantity(resource, amount)} ${resource}`;
}

/** How much is needed of a resource, and the smaller amount that is free. */
export interface Shortfall {
  readonly resource: string;
  readonly needed: bigint;
  readonly free: bigint;
}
