import { WHOLE } from "../../model/devices/device.ts";
import { type Amounts, amountsKey } from "../../model/resources.ts";
import { labelOf } from "../../model/rules.ts";
import type { TopologyRule } from "../../model/topology.ts";
import { atWorst, needOf } from "../devices/amounts.ts";
import { claimedBeyond } from "../devices/claim-choices.ts";
import { essenceOf } from "../nodes/free-resources.ts";
import { quotaFor } from "../queues/counting.ts";
import { compact } from "../structures/compact.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Shape } from "../types.ts";
import type { RequestPart } from "./part.ts";
import { hasPeerRules, requiredTerms } from "./peers.ts";

/** The constraints on all the tasks of a request together. */
export interface RequestConstraints {
  /** The most that the tasks may take of some GPU models, by resource. */
  readonly modelCaps?: Amounts;
  /** Whether a queue's limit counts the tasks themselves. */
  readonly countsPods?: boolean;
  /** `tasks` is how many tasks the job would like to have in the domain, including those of this request. */
  readonly topology?: TopologyRule & { readonly tasks: number };
}

/** What one step places on one cluster: a gang, or one task. Requests with equal keys fail or fit alike. */
export interface PlacementRequest extends RequestConstraints {
  readonly key: string;
  readonly cluster: string;
  /** Parts of one `kind` differ in nothing that decides where they fit. */
  readonly parts: readonly (RequestPart & { readonly kind: string })[];
  /** The sum of the tasks' resources. */
  readonly resources: Vector;
  /** What a queue is sure to be charged: `resources`, and the pods and node groups that it counts. */
  readonly quota: Vector;
  /** The most that a queue could be charged for the request: `quota`, and all that its claims and `modelCaps` allow. */
  readonly total: Vector;
  /** Whether the tasks' own rules look at tasks on other nodes. */
  readonly dependsOnPeers: boolean;
}

/**
 * The label keys that some anti-affinity has selected on. No other label can keep a task off a node unless the task's
 * own rules name it, so jobs that differ only in other labels share an equivalence class.
 */
export class WatchedLabels {
  /** This is undefined until the first anti-affinity is seen, since even the namespace does not matter before then. */
  keys: Set<string> | undefined;

  /** Returns true if requests must now be told apart by more labels than before. */
  notice({ rules }: Shape): boolean {
    if (!rules?.antiAffinity) return false;
    const before = this.keys?.size;
    this.keys ??= new Set();
    for (const { labels } of rules.antiAffinity) for (const { key } of labels) this.keys.add(key);
    return this.keys.size !== before;
  }
}

/** `watched` may be left out for a request that will not be queued, if it has one part or is tried on an empty pool. */
export function makeRequest(
  wanted: readonly RequestPart[],
  cluster: string,
  watched?: WatchedLabels,
  { modelCaps, topology, countsPods = false }: RequestConstraints = {},
): PlacementRequest {
  const dependsOnPeers = wanted.some(({ shape }) => hasPeerRules(shape));
  const labels = dependsOnPeers ? new Set([...(watched?.keys ?? []), ...wanted.flatMap(labelsNamedBy)]) : watched?.keys;
  const parts = wanted.map(({ shape, count, requested, nodeGroups, topology }) => ({
    shape,
    count,
    requested,
    nodeGroups,
    topology,
    kind: needsKey(shape) + identityKey(shape, labels) + (topology ? JSON.stringify(topology) : ""),
  }));
  const resources = sumOf(parts);
  const counts = new Map<string, number>();
  for (const { count, kind } of parts) counts.set(kind, (counts.get(kind) ?? 0) + count);
  // The key counts the watched labels, so that it never equals a key that was made when fewer were watched.
  let key = `${cluster}|${watched?.keys?.size}`;
  for (const [kind, count] of counts) key += `|${count}×${kind}`;
  let quota = resources;
  let most: Vector | undefined;
  if (parts.some(({ shape }) => shape.rules?.deviceClaims)) {
    quota = quotaOf([...parts, ...claimedBeyond(parts, "least")], countsPods);
    most = quotaOf([...parts, ...claimedBeyond(parts, "most")], countsPods);
  } else if (countsPods || parts.some(({ nodeGroups }) => nodeGroups)) quota = quotaOf(parts, countsPods);
  if (quota !== resources) key += `|${amountsKey(quota.amounts)}`;
  if (modelCaps) key += `|${amountsKey(modelCaps)}`;
  if (topology) key += `|${JSON.stringify(topology)}`;
  return {
    key,
    cluster,
    parts,
    resources,
    quota,
    total: modelCaps ? atWorst(most ?? quota, modelCaps) : (most ?? quota),
    dependsOnPeers,
    modelCaps,
    topology,
  };
}

/** Copies the second request, sharing all but its parts with the first, which has the same key. It saves memory. */
export function sharing(
  { key, cluster, resources, quota, total, dependsOnPeers, modelCaps, topology }: PlacementRequest,
  { parts }: PlacementRequest,
): PlacementRequest {
  return { key, cluster, parts, resources, quota, total, dependsOnPeers, modelCaps, topology };
}

/**
 * Splits a request's key in two. `size` has the number of tasks and the amounts of each part, and `family` has the rest.
 * Among requests of one family, none fits where a smaller one does not.
 */
export function splitBySize(request: PlacementRequest): { readonly family: string; readonly size: number[] } {
  const { cluster, parts, modelCaps, topology, dependsOnPeers, key } = request;
  // A task may fit only beside others of its gang, so more of them can be easier to place.
  if (dependsOnPeers) return { family: key, size: [] };
  const size: number[] = [];
  let family = `${cluster}|${modelCaps && amountsKey(modelCaps)}|${JSON.stringify(topology)}`;
  for (const { shape, count, kind } of parts) {
    const names = [...shape.resources.keys()].sort();
    size.push(count, ...names.map((name) => Number(shape.resources.get(name))));
    // Not every node lets a GPU be shared.
    family += `|${names} ${needOf(shape).each < WHOLE} ${kind.slice(amountsKey(shape.resources).length)}`;
  }
  return { family, size: compact(size) };
}

/** Most requests are of one task, and share its vector. */
function sumOf(parts: readonly RequestPart[]): Vector {
  const [only, second] = parts;
  const isPlain = only?.count === 1 && !second && ![...only.shape.resources.values()].includes(0n);
  if (isPlain) return vectorOf(only.shape.resources);
  return parts.reduce((sum, { shape, count }) => sum.add(vectorOf(shape.resources), count), new Vector()).copy();
}

function quotaOf(parts: readonly RequestPart[], countsPods: boolean): Vector {
  const quota = new Vector();
  for (const { shape, count, nodeGroups } of parts) quota.add(quotaFor(shape, nodeGroups, countsPods), count);
  return quota;
}

export function hasTopology({ topology, parts }: PlacementRequest): boolean {
  return topology !== undefined || parts.some((part) => part.topology);
}

export function taskCount(request: { readonly parts: readonly RequestPart[] }): number {
  return request.parts.reduce((sum, { count }) => sum + count, 0);
}

/** Merges the request's parts of each kind into one. */
export function mergedParts(request: Pick<PlacementRequest, "parts">): readonly RequestPart[] {
  if (request.parts.length === 1) return request.parts;
  const merged = new Map<string, RequestPart>();
  for (const { shape, count, topology, kind } of request.parts) {
    merged.set(kind, { shape, topology, count: count + (merged.get(kind)?.count ?? 0) });
  }
  return [...merged.values()];
}

const needsKeys = new WeakMap<Shape | Amounts, string>();

function needsKey(shape: Shape): string {
  let key = needsKeys.get(essenceOf(shape));
  if (key === undefined) {
    key = amountsKey(shape.resources) + (shape.rules ? JSON.stringify(shape.rules) : "");
    needsKeys.set(essenceOf(shape), key);
  }
  return key;
}

function identityKey({ identity }: Shape, labels: ReadonlySet<string> | undefined): string {
  if (!identity || !labels) return "";
  const known = [identity.namespace];
  for (const key of labels) {
    const value = labelOf(identity.labels, key);
    if (value !== undefined) known.push(key, value);
  }
  return JSON.stringify(known);
}

function labelsNamedBy({ shape }: RequestPart): string[] {
  return requiredTerms(shape).flatMap(({ labels }) => labels.map(({ key }) => key));
}
