import { labelOf, type PeerTerm, type Requirement } from "../../model/rules.ts";
import type { Node } from "../nodes/node.ts";
import type { Resident, Shape } from "../types.ts";
import { selects } from "./peers.ts";

/** Residents, with their nodes, by some value that they have. */
class Filing {
  readonly #byValue = new Map<string, Map<Resident, Node>>();

  get isEmpty(): boolean {
    return this.#byValue.size === 0;
  }

  under(value: string | undefined): ReadonlyMap<Resident, Node> {
    return (value === undefined ? undefined : this.#byValue.get(value)) ?? NOBODY;
  }

  /** With no node, it is taken out. */
  file(value: string | undefined, resident: Resident, node: Node | undefined): void {
    if (value === undefined) return;
    const filed = this.#byValue.get(value) ?? new Map<Resident, Node>();
    if (node) filed.set(resident, node);
    else filed.delete(resident);
    if (filed.size > 0) this.#byValue.set(value, filed);
    else this.#byValue.delete(value);
  }
}

const NOBODY: ReadonlyMap<Resident, Node> = new Map();

/** One cluster's residents, filed so that a rule looks only at those that it may concern. */
export class Residents {
  /** Filed only once a rule has asked for all. */
  #everyone: Map<Resident, Node> | undefined;
  /** By label key. A label is filed only once a rule has asked for it. */
  readonly #byLabel = new Map<string, Filing>();
  /** Those with an anti-affinity, by a label that it asks for. */
  readonly #byShunnedLabel = new Map<string, Filing>();
  /** Those with an anti-affinity that names no value of any label. */
  readonly #shunningBroadly = new Map<Resident, Node>();
  readonly #byClaim = new Filing();
  /** Filed only once a job's topology or GPU model has asked for it. */
  #byJob: Filing | undefined;

  constructor(private readonly nodes: ReadonlyMap<string, Node>) {}

  add(resident: Resident, node: Node): void {
    this.#file(resident, node);
  }

  delete(resident: Resident): void {
    this.#file(resident, undefined);
  }

  using(claim: string): ReadonlyMap<Resident, Node> {
    return this.#byClaim.under(claim);
  }

  ofJob(job: string): ReadonlyMap<Resident, Node> {
    if (!this.#byJob) {
      this.#byJob = new Filing();
      for (const [resident, node] of this.#all) this.#byJob.file(resident.job, resident, node);
    }
    return this.#byJob.under(job);
  }

  /** How many of those that the term selects, and that `counts` takes, each of its domains has. */
  countByDomain(term: PeerTerm, counts?: (shape: Shape, node: Node) => boolean): Map<string, number> {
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

  /** The domains, by topology key, that residents' anti-affinities close to a task. Undefined if there are none. */
  closedTo(shape: Shape): Map<string, Set<string>> | undefined {
    if (!shape.identity || (this.#byShunnedLabel.size === 0 && this.#shunningBroadly.size === 0)) return undefined;
    const { labels } = shape.identity;
    const closed = new Map<string, Set<string>>();
    const filed = [...this.#byShunnedLabel].map(([key, filing]) => filing.under(labelOf(labels, key)));
    for (const candidates of [this.#shunningBroadly, ...filed]) {
      for (const [resident, node] of candidates) {
        for (const term of resident.shape.rules?.antiAffinity ?? []) {
          const domain = node.label(term.topologyKey);
          if (domain === undefined || !selects(term, shape)) continue;
          closed.set(term.topologyKey, (closed.get(term.topologyKey) ?? new Set<string>()).add(domain));
        }
      }
    }
    return closed.size > 0 ? closed : undefined;
  }

  get #all(): ReadonlyMap<Resident, Node> {
    this.#everyone ??= new Map([...this.nodes.values()].flatMap((node) => node.residents.map((each) => [each, node])));
    return this.#everyone;
  }

  /** The fewest residents among which are all that the term selects. */
  #candidates({ namespaces, labels }: PeerTerm): ReadonlyMap<Resident, Node>[] {
    if (namespaces?.length === 0) return [];
    let fewest: ReadonlyMap<Resident, Node>[] = [this.#all];
    for (const { key, values } of labels.filter(namesValues)) {
      const filing = this.#filingOf(key);
      const filed = [...new Set(values)].map((value) => filing.under(value));
      if (sizeOf(filed) < sizeOf(fewest)) fewest = filed;
    }
    return fewest;
  }

  #filingOf(key: string): Filing {
    let filing = this.#byLabel.get(key);
    if (!filing) {
      filing = new Filing();
      for (const [resident, node] of this.#all) filing.file(labelOf(labelsOf(resident), key), resident, node);
      this.#byLabel.set(key, filing);
    }
    return filing;
  }

  #file(resident: Resident, node: Node | undefined): void {
    if (node) this.#everyone?.set(resident, node);
    else this.#everyone?.delete(resident);
    if (this.#byLabel.size > 0) {
      for (const [key, filing] of this.#byLabel) filing.file(labelOf(labelsOf(resident), key), resident, node);
    }
    this.#byJob?.file(resident.job, resident, node);
    const { rules } = resident.shape;
    if (!rules) return;
    for (const { claim } of rules.claims ?? []) this.#byClaim.file(claim, resident, node);
    for (const { labels } of rules.antiAffinity ?? []) {
      const named = labels.findLast(namesValues);
      if (named) this.#fileShunned(named, resident, node);
      else if (node) this.#shunningBroadly.set(resident, node);
      else this.#shunningBroadly.delete(resident);
    }
  }

  #fileShunned({ key, values = [] }: Requirement, resident: Resident, node: Node | undefined): void {
    const filing = this.#byShunnedLabel.get(key) ?? new Filing();
    for (const value of values) filing.file(value, resident, node);
    if (filing.isEmpty) this.#byShunnedLabel.delete(key);
    else this.#byShunnedLabel.set(key, filing);
  }
}

function namesValues({ operator }: Requirement): boolean {
  return operator === "In";
}

function labelsOf({ shape }: Resident): Readonly<Record<string, string>> {
  return shape.identity?.labels ?? {};
}

function sizeOf(groups: readonly ReadonlyMap<Resident, Node>[]): number {
  return groups.reduce((sum, { size }) => sum + size, 0);
}
