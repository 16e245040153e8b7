import { type Amounts, amountsKey } from "../model/resources.ts";
import { labelOf } from "../model/rules.ts";
import { isSocial, requiredTerms } from "./rules/peers.ts";
import { Vector, vectorOf } from "./structures/vector.ts";
import type { Shape } from "./types.ts";

export interface Part {
  readonly shape: Shape;
  readonly count: number;
  /** The job's own shape, where `shape` is that narrowed to a GPU model or a domain. Holds have this one. */
  readonly asked?: Shape;
}

/** What holds for the tasks of an ask together. */
export interface Bounds {
  /** The most that they may take of some GPU models, by resource. */
  readonly gpuCaps?: Amounts;
  /** `tasks`: how many the job would like to have in the domain, these included. */
  readonly topology?: { readonly key: string; readonly required: boolean; readonly tasks: number };
}

/** What is placed in one step on one cluster: a gang, or one task. Asks with equal keys fail or fit alike. */
export interface Ask extends Bounds {
  readonly key: string;
  readonly cluster: string;
  /** Parts of one `kind` differ in nothing that decides where they fit. */
  readonly parts: readonly (Part & { readonly kind: string })[];
  /** The sum of its tasks' resources. */
  readonly room: Vector;
  /** The most that a queue could be charged for it: `room`, and all that `gpuCaps` lets it take. */
  readonly total: Vector;
  /** Whether its own rules look at tasks on other nodes. */
  readonly social: boolean;
}

/**
 * The labels that some anti-affinity has looked at. No others can keep a task off a node unless its own rules name
 * them, so jobs that differ only in those others share a line.
 */
export class WatchedLabels {
  /** Absent until there has been an anti-affinity, as even the namespace does not matter before then. */
  keys: Set<string> | undefined;

  /** Answers whether asks must now be told apart by more than before. */
  notice({ rules }: Shape): boolean {
    if (!rules?.antiAffinity) return false;
    const before = this.keys?.size;
    this.keys ??= new Set();
    for (const { labels } of rules.antiAffinity) for (const { key } of labels) this.keys.add(key);
    return this.keys.size !== before;
  }
}

/** `watched` may be left out for an ask that waits in no line, if it has one part or is tried on an empty pool. */
export function makeAsk(
  wanted: readonly Part[],
  cluster: string,
  watched?: WatchedLabels,
  { gpuCaps, topology }: Bounds = {},
): Ask {
  const social = wanted.some(({ shape }) => isSocial(shape));
  const labels = social ? new Set([...(watched?.keys ?? []), ...wanted.flatMap(labelsNamedBy)]) : watched?.keys;
  const parts = wanted.map(({ shape, count, asked }) => ({
    shape,
    count,
    asked,
    kind: needsKey(shape) + identityKey(shape, labels),
  }));
  const room = new Vector();
  const counts = new Map<string, number>();
  for (const { shape, count, kind } of parts) {
    room.add(vectorOf(shape.resources), count);
    counts.set(kind, (counts.get(kind) ?? 0) + count);
  }
  // Asks that were told apart by fewer labels must not pass for this one.
  let key = `${cluster}|${watched?.keys?.size}`;
  for (const [kind, count] of counts) key += `|${count}×${kind}`;
  if (gpuCaps) key += `|${amountsKey(gpuCaps)}`;
  if (topology) key += `|${JSON.stringify(topology)}`;
  return { key, cluster, parts, room, total: gpuCaps ? atWorst(room, gpuCaps) : room, social, gpuCaps, topology };
}

/** The ask, keeping only what is its own and sharing the rest with one of the same key. Very many may wait. */
export function sharing({ key, cluster, room, total, social, gpuCaps, topology }: Ask, { parts }: Ask): Ask {
  return { key, cluster, parts, room, total, social, gpuCaps, topology };
}

function atWorst(room: Vector, gpuCaps: Amounts): Vector {
  const gpu = room.amounts.get("gpu") ?? 0n;
  const models = new Map<string, bigint>();
  for (const [resource, cap] of gpuCaps) if (!room.has(resource)) models.set(resource, cap < gpu ? cap : gpu);
  return room.copy().add(Vector.from(models));
}

export function taskCount(ask: Ask): number {
  return ask.parts.reduce((sum, { count }) => sum + count, 0);
}

/** One part for each kind, with all the tasks of that kind. */
export function mergedParts(ask: Ask): readonly Part[] {
  if (ask.parts.length === 1) return ask.parts;
  const merged = new Map<string, Part>();
  for (const { shape, count, kind } of ask.parts) {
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

function labelsNamedBy({ shape }: Part): string[] {
  return requiredTerms(shape).flatMap(({ labels }) => labels.map(({ key }) => key));
}
