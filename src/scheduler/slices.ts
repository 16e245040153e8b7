// A sum of resources says nothing of the pods that will use it, so it is allocated in slices that fit almost anywhere.

import type { Needs } from "../model/needs.ts";
import { isBytes, UNIT } from "../model/quantity.ts";
import type { Amounts } from "../model/resources.ts";
import type { Rules } from "../model/rules.ts";
import type { SetTopology } from "../model/topology.ts";
import type { NodeSpec } from "./types.ts";

/** A number of placeholders of one shape. */
export interface Portion {
  readonly shape: Needs;
  readonly count: number;
  readonly topology?: SetTopology;
}

/** Finer slices would waste less of a node, but each counts against its limit on pods. */
const PER_NODE = 16n;
const MOST_SLICES = 1024n;
/** Kubernetes' own taints, which say that a node is not for work. Any other may be one that the pods will tolerate. */
const NOT_FOR_WORK = /^node(-role)?\.kubernetes\.io\//;

/** The slices add up to exactly `total`. Wherever `pods` equal pods would fit, the slices of cpu and memory do. */
export function slicesOf(total: Amounts, pods: number, nodes: readonly NodeSpec[]): Portion[] {
  const taints = new Set(nodes.flatMap(({ traits }) => traits?.taints?.map(({ key }) => key) ?? []));
  const tolerations = [...taints].filter((key) => !NOT_FOR_WORK.test(key)).map((key) => ({ key }));
  const rules: Rules | undefined = tolerations.length > 0 ? { tolerations } : undefined;
  const parts: Portion[] = [];
  const add = (amounts: readonly (readonly [string, bigint])[], count: bigint): void => {
    const resources = new Map(amounts.filter(([, amount]) => amount > 0n));
    if (resources.size > 0 && count > 0n)
      parts.push({ shape: { resources, rules, isSlice: true }, count: Number(count) });
  };

  const fluid = [...total].filter(([resource]) => resource === "cpu" || isBytes(resource));
  const least = BigInt(pods);
  const wanted = fluid.map(([resource, amount]) =>
    ceil(amount * PER_NODE, least * (usualNode(nodes, resource) ?? amount)),
  );
  const count = least * max(1n, min(max(1n, ...wanted), MOST_SLICES / least));
  const each = (resource: string, amount: bigint): bigint =>
    resource === "cpu" ? amount / count : (amount / count / UNIT) * UNIT;
  const [slice, rest] = [
    fluid.map(([resource, amount]) => [resource, each(resource, amount)] as const),
    fluid.map(([resource, amount]) => [resource, amount - each(resource, amount) * (count - 1n)] as const),
  ];
  add(slice, count - 1n);
  add(rest, 1n);

  for (const [resource, amount] of total) {
    if (resource === "cpu" || isBytes(resource)) continue;
    const devices = ceil(amount, UNIT);
    const size = max(1n, (usualNode(nodes, resource) ?? 0n) / UNIT / PER_NODE, ceil(devices, MOST_SLICES));
    add([[resource, size * UNIT]], devices / size);
    add([[resource, (devices % size) * UNIT]], 1n);
  }
  return parts;
}

/** The median node size: half of the cluster's resource is on nodes that have at least this much of it. */
function usualNode(nodes: readonly NodeSpec[], resource: string): bigint | undefined {
  const sizes = nodes.flatMap(({ capacity }) => capacity.get(resource) ?? []).sort((a, b) => Number(b - a));
  let toPass = sizes.reduce((sum, size) => sum + size, 0n) / 2n;
  return sizes.find((size) => {
    toPass -= size;
    return toPass <= 0n;
  });
}

function ceil(amount: bigint, divisor: bigint): bigint {
  return (amount + divisor - 1n) / divisor;
}

function max(...amounts: bigint[]): bigint {
  return amounts.reduce((a, b) => a + b - min(a, b));
}

function min(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}
