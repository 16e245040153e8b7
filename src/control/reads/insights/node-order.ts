// Puts nodes in the order of their domains, and cuts that list into pages which keep a domain's nodes together.
import { labelOf } from "../../../model/rules.ts";
import type { DomainPath } from "../../../model/schemas/insights.ts";
import type { TopologyLevel } from "../../../model/topology.ts";
import type { KnownNode } from "../../clusters/index.ts";

/** These sort before and after every character of a label's value. */
const [SEPARATOR, UNLABELLED] = [" ", "~"];

export interface Placed {
  readonly node: KnownNode;
  /** The key of the node's domain at each level, widest first. */
  readonly domains: readonly string[];
  /** The node's place in the order, which is also the cursor of the page after it. */
  readonly key: string;
}

export function pathOf({ description: { labels } }: KnownNode, levels: readonly TopologyLevel[]): DomainPath {
  return levels.map(({ label }) => labelOf(labels ?? {}, label) ?? null);
}

/** A node whose labels change becomes a new object. */
const places = new WeakMap<readonly TopologyLevel[], WeakMap<KnownNode, Placed>>();

export function placeOf(node: KnownNode, levels: readonly TopologyLevel[]): Placed {
  const known = places.get(levels) ?? new WeakMap<KnownNode, Placed>();
  let placed = known.get(node);
  if (!placed) {
    const parts = pathOf(node, levels).map((value) => (value === null ? UNLABELLED : sortable(value)) + SEPARATOR);
    const domains = parts.map((_, at) => parts.slice(0, at + 1).join(""));
    placed = { node, domains, key: parts.join("") + node.description.name };
    places.set(levels, known.set(node, placed));
  }
  return placed;
}

/** Puts each number's length before it, so that rack-2 sorts before rack-10. */
function sortable(value: string): string {
  return value.replace(/\d+/g, (digits) => Math.min(digits.length, 9) + digits);
}

/**
 * Returns where the page that begins at `start` ends: with a domain of the widest level that leaves it half full, or
 * else with any domain. Only a domain that is larger than a page is split.
 */
export function pageEnd(all: readonly Placed[], start: number, limit: number): number {
  const full = start + limit;
  if (full >= all.length) return all.length;
  const levels = all[start]?.domains.length ?? 0;
  for (let level = 0; level < levels; level++) {
    const least = level === levels - 1 ? start + 1 : start + limit / 2;
    for (let end = full; end >= least; end--) {
      if (all[end]?.domains[level] !== all[end - 1]?.domains[level]) return end;
    }
  }
  return full;
}

/** Returns the cursor of the page before the one that begins at `start`. The first page has none. */
export function cursorBefore(all: readonly Placed[], start: number, limit: number): string | undefined {
  let before = 0;
  for (let at = 0; at < start; at = pageEnd(all, at, limit)) before = at;
  return all[before - 1]?.key;
}
