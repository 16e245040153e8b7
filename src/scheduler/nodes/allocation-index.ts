import { labelOf, type PeerTerm, type Requirement } from "../../model/rules.ts";
import { selects } from "../requests/peers.ts";
import type { NodeAllocation, Shape } from "../types.ts";
import type { NodeInfo } from "./node.ts";

/** Allocations, with their nodes, grouped by some value that they have. */
class ValueIndex {
  readonly #byValue = new Map<string, Map<NodeAllocation, NodeInfo>>();

  get isEmpty(): boolean {
    return this.#byValue.size === 0;
  }

  under(value: string | undefined): ReadonlyMap<NodeAllocation, NodeInfo> {
    return (value === undefined ? undefined : this.#byValue.get(value)) ?? NONE;
  }

  /** Files the allocation under the value, or takes it out if `node` is undefined. */
  file(value: string | undefined, allocation: NodeAllocation, node: NodeInfo | undefined): void {
    if (value === undefined) return;
    const filed = this.#byValue.get(value) ?? new Map<NodeAllocation, NodeInfo>();
    if (node) filed.set(allocation, node);
    else filed.delete(allocation);
    if (filed.size > 0) this.#byValue.set(value, filed);
    else this.#byValue.delete(value);
  }
}

const NONE: ReadonlyMap<NodeAllocation, NodeInfo> = new Map();

/** One cluster's allocations, indexed so that a rule looks only at those that it may concern. */
export class AllocationIndex {
  /** This map is built only once a rule has asked for all allocations. */
  #everyAllocation: Map<NodeAllocation, NodeInfo> | undefined;
  /** An index for each label key that some rule has asked for. */
  readonly #byLabel = new Map<string, ValueIndex>();
  /** The allocations that have an anti-affinity, by a label that it selects on. */
  readonly #byAvoidedLabel = new Map<string, ValueIndex>();
  /** The allocations whose anti-affinity names no value of any label. */
  readonly #avoidingBroadly = new Map<NodeAllocation, NodeInfo>();
  readonly #byClaim = new ValueIndex();
  /** This index is built only once a job's topology or GPU model has needed it. */
  #byJob: ValueIndex | undefined;

  constructor(private readonly nodes: ReadonlyMap<string, NodeInfo>) {}

  add(allocation: NodeAllocation, node: NodeInfo): void {
    this.#file(allocation, node);
  }

  delete(allocation: NodeAllocation): void {
    this.#file(allocation, undefined);
  }

  using(claim: string): ReadonlyMap<NodeAllocation, NodeInfo> {
    return this.#byClaim.under(claim);
  }

  ofJob(job: string): ReadonlyMap<NodeAllocation, NodeInfo> {
    if (!this.#byJob) {
      this.#byJob = new ValueIndex();
      for (const [allocation, node] of this.#all) this.#byJob.file(allocation.job, allocation, node);
    }
    return this.#byJob.under(job);
  }

  /** Counts, in each of the term's domains, the allocations that the term selects and that `counts` accepts. */
  countByDomain(term: PeerTerm, counts?: (shape: Shape, node: NodeInfo) => boolean): Map<string, number> {
    const domains = new Map<string, number>();
    for (const candidates of this.#candidates(term)) {
      for (const [{ shape }, node] of candidates) {
        const domain = node.label(term.topologyKey);
        if (domain === undefined || !selects(term, shape) || counts?.(shape, node) === false) continue;
        domains.set(domain, (domains.get(domain) ?? 0) + 1);
      }
    }
    return domains;
  }

  /** Returns the domains, by topology key, that others' anti-affinities close to a task, or undefined if none do. */
  closedTo(shape: Shape): Map<string, Set<string>> | undefined {
    if (!shape.identity || (this.#byAvoidedLabel.size === 0 && this.#avoidingBroadly.size === 0)) return undefined;
    const { labels } = shape.identity;
    const closed = new Map<string, Set<string>>();
    const filed = [...this.#byAvoidedLabel].map(([key, index]) => index.under(labelOf(labels, key)));
    for (const candidates of [this.#avoidingBroadly, ...filed]) {
      for (const [allocation, node] of candidates) {
        for (const term of allocation.shape.rules?.antiAffinity ?? []) {
          const domain = node.label(term.topologyKey);
          if (domain === undefined || !selects(term, shape)) continue;
          closed.set(term.topologyKey, (closed.get(term.topologyKey) ?? new Set<string>()).add(domain));
        }
      }
    }
    return closed.size > 0 ? closed : undefined;
  }

  get #all(): ReadonlyMap<NodeAllocation, NodeInfo> {
    this.#everyAllocation ??= new Map(
      [...this.nodes.values()].flatMap((node) => node.allocations.map((each) => [each, node])),
    );
    return this.#everyAllocation;
  }

  /** Returns the smallest indexed set of allocations that includes all that the term selects. */
  #candidates({ namespaces, labels }: PeerTerm): ReadonlyMap<NodeAllocation, NodeInfo>[] {
    if (namespaces?.length === 0) return [];
    let fewest: ReadonlyMap<NodeAllocation, NodeInfo>[] = [this.#all];
    for (const { key, values } of labels.filter(namesValues)) {
      const index = this.#indexOf(key);
      const filed = [...new Set(values)].map((value) => index.under(value));
      if (sizeOf(filed) < sizeOf(fewest)) fewest = filed;
    }
    return fewest;
  }

  #indexOf(key: string): ValueIndex {
    let index = this.#byLabel.get(key);
    if (!index) {
      index = new ValueIndex();
      for (const [allocation, node] of this.#all) index.file(labelOf(labelsOf(allocation), key), allocation, node);
      this.#byLabel.set(key, index);
    }
    return index;
  }

  #file(allocation: NodeAllocation, node: NodeInfo | undefined): void {
    if (node) this.#everyAllocation?.set(allocation, node);
    else this.#everyAllocation?.delete(allocation);
    if (this.#byLabel.size > 0) {
      for (const [key, index] of this.#byLabel) index.file(labelOf(labelsOf(allocation), key), allocation, node);
    }
    this.#byJob?.file(allocation.job, allocation, node);
    const { rules } = allocation.shape;
    if (!rules) return;
    for (const { claim } of rules.claims ?? []) this.#byClaim.file(claim, allocation, node);
    for (const { labels } of rules.antiAffinity ?? []) {
      const named = labels.findLast(namesValues);
      if (named) this.#fileAvoided(named, allocation, node);
      else if (node) this.#avoidingBroadly.set(allocation, node);
      else this.#avoidingBroadly.delete(allocation);
    }
  }

  #fileAvoided({ key, values = [] }: Requirement, allocation: NodeAllocation, node: NodeInfo | undefined): void {
    const index = this.#byAvoidedLabel.get(key) ?? new ValueIndex();
    for (const value of values) index.file(value, allocation, node);
    if (index.isEmpty) this.#byAvoidedLabel.delete(key);
    else this.#byAvoidedLabel.set(key, index);
  }
}

function namesValues({ operator }: Requirement): boolean {
  return operator === "In";
}

function labelsOf({ shape }: NodeAllocation): Readonly<Record<string, string>> {
  return shape.identity?.labels ?? {};
}

function sizeOf(groups: readonly ReadonlyMap<NodeAllocation, NodeInfo>[]): number {
  return groups.reduce((sum, { size }) => sum + size, 0);
}
