import { NVIDIA_GPU } from "../../model/gpus.ts";
import { formatQuantity, isBytes, readQuantity, UNIT } from "../../model/quantity.ts";
import type { Amounts } from "../../model/resources.ts";
import { quote } from "../../model/wording.ts";
import type { ManifestField } from "./field.ts";

export const GPU_RESOURCE = NVIDIA_GPU;

/** A quantity as Kubernetes reads it, in which a size with no unit is bytes. */
export function amountIn(field: ManifestField): bigint {
  const text = field.requiredText().trim();
  const quantity = readQuantity(text);
  if (!quantity) throw field.fault(`${quote(text)} is not a quantity, such as 2, 500m or 4Gi`);
  return quantity.amount;
}

/** A list of resources, under Muster's names. */
export function amountsIn(list: ManifestField, gpuResource = GPU_RESOURCE): Map<string, bigint> {
  return new Map(list.fields().map((field) => [field.key === gpuResource ? "gpu" : field.key, amountIn(field)]));
}

/** Returns the largest amount of each resource. */
export function largest(...all: Amounts[]): Map<string, bigint> {
  const most = new Map<string, bigint>();
  for (const [name, amount] of all.flatMap((each) => [...each])) {
    if (amount >= (most.get(name) ?? 0n)) most.set(name, amount);
  }
  return most;
}

/** Returns the amounts as a manifest has them, or undefined if there are none. */
export function written(amounts: Amounts): Record<string, string> | undefined {
  const whole = (amount: bigint): bigint => ((amount + UNIT - 1n) / UNIT) * UNIT;
  const entries = [...amounts].map(([name, amount]) => [
    name,
    formatQuantity(name, isBytes(name) ? whole(amount) : amount),
  ]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
