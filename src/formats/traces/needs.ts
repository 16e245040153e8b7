import { UNIT } from "../../model/quantity.ts";
import type { Amounts } from "../../model/resources.ts";
import type { TraceNeeds } from "./trace.ts";

export const MEBIBYTE = UNIT << 20n;

export function amountsOf(amounts: Readonly<Record<string, bigint>>): Amounts {
  return new Map(Object.entries(amounts).filter(([, amount]) => amount > 0n));
}

export function needsOf(amounts: Readonly<Record<string, bigint>>, models: readonly string[] = []): TraceNeeds {
  const needs = { resources: amountsOf(amounts) };
  return models.length > 0 ? { ...needs, gpuModels: [...new Set(models.map((name) => name.toLowerCase()))] } : needs;
}
