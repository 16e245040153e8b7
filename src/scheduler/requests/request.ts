import { type Amounts, amountsKey } from "../../model/resources.ts";
import { labelOf } from "../../model/rules.ts";
import { quotaFor } from "../queues/counting.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { NodeGroup, Shape } from "../types.ts";
import { hasPeerRules, requiredTerms } from "./peers.ts";

/** Some identical tasks within a request. */
export interface RequestPart {
  readonly shape: Shape;
  readonly count: number;
  /** The job's own shape, if `shape` has been narrowed to a GPU model or a domain. Allocations carry this one. */
  readonly requested?: Shape;
  /** The node groups that `shape` has been narrowed to. */
  readonly nodeGroups?: readonly NodeGroup[];
}

/** The constraints on all the tasks of a request together. */
export interface RequestConstraints {
  /** The most that the tasks may take of some GPU models, by resource. */
  readonly gpuCaps?: Amounts;
  /** Whether a queue's limit counts the tasks themselves. */
  readonly countsPods?: boolean;
  /** `tasks` is how many tasks the job would like to have in the domain, including those of this request. */
  readonly topology?: { readonly key: string; readonly required: boolean; readonly tasks: number };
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
  /** The most that a queue could be charged for the request: `quota`, and all that `gpuCaps` lets it take. */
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
  { gpuCaps, topology, countsPods = false }: RequestConstraints = {},
): PlacementRequest {
  const dependsOnPeers = wanted.some(({ shape }) => hasPeerRules(shape));
  const labels = dependsOnPeers ? new Set([...(watched?.keys ?? []), ...wanted.flatMap(labelsNamedBy)]) : watched?.keys;
  const parts = wanted.map(({ shape, count, requested, nodeGroups }) => ({
    shape,
    count,
    requested,
    nodeGroups,
    kind: needsKey(shape) + identityKey(shape, labels),
  }));
  const resources = new Vector();
  const counts = new Map<string, number>();
  for (const { shape, count, kind } of parts) {
    resources.add(vectorOf(shape.resources), count);
    counts.set(kind, (counts.get(kind) ?? 0) + count);
  }
  // The key counts the watched labels, so that it never equals a key that was made when fewer were watched.
  let key = `${cluster}|${watched?.keys?.size}`;
  for (const [kind, count] of counts) key += `|${count}×${kind}`;
  let quota = resources;
  if (countsPods || parts.some(({ nodeGroups }) => nodeGroups)) {
    quota = new Vector();
    for (const { shape, count, nodeGroups } of parts) quota.add(quotaFor(shape, nodeGroups, countsPods), count);
    key += `|${amountsKey(quota.amounts)}`;
  }
  if (gpuCaps) key += `|${amountsKey(gpuCaps)}`;
  if (topology) key += `|${JSON.stringify(topology)}`;
  return {
    key,
    cluster,
    parts,
    resources,
    quota,
    total: gpuCaps ? atWorst(quota, gpuCaps) : quota,
    dependsOnPeers,
    gpuCaps,
    topology,
  };
}

/** Copies the second request, sharing all but its parts with the first, which has the same key. It saves memory. */
export function sharing(
  { key, cluster, resources, quota, total, dependsOnPeers, gpuCaps, topology }: PlacementRequest,
  { parts }: PlacementRequest,
): PlacementRequest {
  return { key, cluster, parts, resources, quota, total, dependsOnPeers, gpuCaps, topology };
}

function atWorst(resources: Vector, gpuCaps: Amounts): Vector {
  const gpu = resources.amounts.get("gpu") ?? 0n;
  const models = new Map<string, bigint>();
  for (const [resource, cap] of gpuCaps) if (!resources.has(resource)) models.set(resource, cap < gpu ? cap : gpu);
  return resources.copy().add(Vector.from(models));
}

export function taskCount(request: PlacementRequest): number {
  return request.parts.reduce((sum, { count }) => sum + count, 0);
}

/** Merges the request's parts of each kind into one. */
export function mergedParts(request: PlacementRequest): readonly RequestPart[] {
  if (request.parts.length === 1) return request.parts;
  const merged = new Map<string, RequestPart>();
  for (const { shape, count, kind } of request.parts) {
    merged.set(kind, { shape, count: count + (merged.get(kind)?.count ?? 0) });
  }
  return [...merged.values()];
}

const needsKeys = new WeakMap<Shape, string>();

function needsKey(shape: Shape): string {
  let key = needsKeys.get(shape);
  if (key === undefined) {
    key = amountsKey(shape.resources) + (shape.rules ? JSON.stringify(shape.rules) : "");
    needsKeys.set(shape, key);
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
