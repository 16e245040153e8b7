import type { Needs } from "../../model/needs.ts";
import { UNIT } from "../../model/quantity.ts";
import type { Amounts } from "../../model/resources.ts";

export const MEBIBYTE = UNIT << 20n;

export function amountsOf(amounts: Readonly<Record<string, bigint>>): Amounts {
  return new Map(Object.entries(amounts).filter(([, amount]) => amount > 0n));
}

export function needsOf(amounts: Readonly<Record<string, bigint>>, _models: readonly string[] = []): Needs {
  return { resources: amountsOf(amounts) };
}
