// What GPU models are called. Nodes name products, such as "NVIDIA-H100-80GB-HBM3"; people write "h100".
import { parseQuantity, UNIT } from "./quantity.ts";
import type { Resources } from "./resources.ts";

export const GPU = "gpu";

/** What Kubernetes calls the resource that Muster calls `gpu`. */
export const NVIDIA_GPU = "nvidia.com/gpu";

const PREFIX = "gpu/";
const BRANDS = new Set(["nvidia", "tesla", "geforce", "quadro", "amd", "radeon", "instinct", "intel"]);

function wordsOf(name: string): string[] {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const telling = words.filter((word) => !BRANDS.has(word));
  return telling.length > 0 ? telling : words;
}

/**
 * Returns a product's model: the first word with a digit in it. A bare number takes the word before it, as in
 * "rtx4090".
 */
export function modelOf(product: string): string {
  const words = wordsOf(product);
  const at = words.findIndex((word) => /\d/.test(word));
  const word = words[at];
  if (word === undefined) return words.join("-");
  return /^\d+$/.test(word) ? `${words[at - 1] ?? ""}${word}` : word;
}

/** Whether a name means the product: it has the same model, and no word that the product lacks. */
export function isProduct(name: string, product: string): boolean {
  const model = modelOf(product);
  const words = wordsOf(product);
  return modelOf(name) === model && wordsOf(name).every((word) => word === model || words.includes(word));
}

const MOST_PRODUCTS_KEPT = 1000;
const modelResources = new Map<string, string>();

/** The resource that counts GPUs of the product's model, such as `gpu/h100`. */
export function modelResource(product: string): string {
  const resource = modelResources.get(product) ?? PREFIX + modelOf(product);
  if (modelResources.size >= MOST_PRODUCTS_KEPT) modelResources.clear();
  modelResources.set(product, resource);
  return resource;
}

export function isGpu(resource: string): boolean {
  return resource === GPU || resource.startsWith(PREFIX);
}

export function isShare(amount: bigint): boolean {
  return amount % UNIT !== 0n;
}

/** The GPUs in a task's resources, whether written as `gpu` or as `gpu/MODEL`. */
export function gpusIn(resources: Resources): { readonly amount: bigint; readonly model?: string } {
  const resource = Object.keys(resources).find(isGpu);
  if (resource === undefined) return { amount: 0n };
  return { amount: parseQuantity("gpu", resources[resource] ?? 0), model: modelIn(resource) };
}

/** Returns the model in `gpu/MODEL`, or undefined for any other resource. */
export function modelIn(resource: string): string | undefined {
  return resource.startsWith(PREFIX) ? resource.slice(PREFIX.length) : undefined;
}
