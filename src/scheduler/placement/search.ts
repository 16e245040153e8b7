import { chargedFor } from "../devices/charging.ts";
import { chooseDevices, isByAmount } from "../devices/choice.ts";
import { compareSize, compareText } from "../nodes/free-index.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { RequestPart } from "../requests/part.ts";
import { hasAffinityFor, sharesItsNode } from "../requests/peers.ts";
import { mergedParts, type PlacementRequest } from "../requests/request.ts";
import { NodeFilter } from "../rules/filter.ts";
import { crowdsItself, nodeRulesOut } from "../rules/node-rules.ts";
import { penaltyOf } from "../rules/preferences.ts";
import type { Allocation, Shape } from "../types.ts";
import { visitBestFirst } from "./choice.ts";

/** Packing tasks of several shapes is bin packing, so the search for a way is cut off. */
const MOST_BACKTRACKS = 500;
/** In a region of more nodes than this, walking the free index finds one sooner than sorting them. */
const SMALL_REGION = 64;

/** Says how many more tasks of the shape may go on the node, where reservations allow fewer than would fit. */
export type NodeAllowance = (node: NodeInfo, shape: Shape) => number;

/** Who the allocations will belong to. `groups` gives the job's group for each part of the request. */
export interface Requester {
  readonly job: string;
  readonly queue: string;
  readonly groups: readonly number[];
  readonly allowance?: NodeAllowance;
}

/** Some like tasks of one of the job's groups. */
export type Tasks = PlacementRequest["parts"][number] & { readonly group: number };

/** What the searches for the parts of one request share. */
export interface Placing {
  readonly pool: NodePool;
  readonly request: PlacementRequest;
  readonly requester: Requester;
  /** What is left of the request's caps on models. */
  readonly caps: Map<string, bigint> | undefined;
}

/** Allocates resources for all of the tasks, on these nodes if any are given, or for none. */
export function search(
  placing: Placing,
  parts: readonly Tasks[],
  region?: readonly NodeInfo[],
): Allocation[] | undefined {
  return new Search(placing, parts, region).run();
}

/** Takes back an allocation that a search has made. */
export function takeBack({ pool, caps }: Placing, allocation: Allocation): NodeInfo {
  spend(caps, allocation, -1n);
  return pool.remove(allocation);
}

function spend(caps: Placing["caps"], { shape }: Allocation, times: bigint): void {
  caps?.forEach((left, model) => void caps.set(model, left - times * (shape.resources.get(model) ?? 0n)));
}

/** Each task is allocated before the next one's node is chosen, so rules hold among the tasks of one request too. */
class Search {
  readonly #tasks: Tasks[] = [];
  /** The parts and their shapes, merged by kind. */
  readonly #kinds: readonly RequestPart[];
  readonly #shapes: readonly Shape[];
  readonly #region: ReadonlySet<NodeInfo> | undefined;
  readonly #few: readonly NodeInfo[] | undefined;
  private readonly pool: NodePool;
  private readonly request: PlacementRequest;
  #backtracksLeft = 0;

  constructor(
    private readonly placing: Placing,
    parts: readonly Tasks[],
    region: readonly NodeInfo[] | undefined,
  ) {
    this.pool = placing.pool;
    this.request = placing.request;
    const sorted = parts.length > 1 ? parts.toSorted(hardestFirst) : parts;
    for (const part of this.request.dependsOnPeers ? peersFirst(sorted) : sorted) {
      for (let at = 0; at < part.count; at++) this.#tasks.push(part);
    }
    this.#kinds = mergedParts({ parts });
    this.#shapes = this.#kinds.map(({ shape }) => shape);
    this.#region = region && new Set(region);
    this.#few = region && region.length <= SMALL_REGION ? region : undefined;
  }

  run(): Allocation[] | undefined {
    let allocations = this.#attempt(undefined);
    if (allocations || this.#tasks.length === 1) return allocations;
    const choicesMatter = this.#choicesMatter();
    if (!(choicesMatter || this.request.dependsOnPeers) || !this.#kinds.every((part) => this.#hasPlacesFor(part)))
      return undefined;
    for (const anchor of this.#anchors()) allocations ??= this.#attempt(anchor);
    if (allocations || !choicesMatter) return allocations;
    this.#backtracksLeft = MOST_BACKTRACKS;
    return this.#attempt(undefined);
  }

  /** With one kind of task, kept apart in at most one way, taking a node never costs more places than it gives. */
  #choicesMatter(): boolean {
    const { antiAffinity = [], spread = [] } = this.#shapes[0]?.rules ?? {};
    return this.#shapes.length > 1 || new Set([...antiAffinity, ...spread].map((term) => term.topologyKey)).size > 1;
  }

  /** A quick count that spares most searches which would fail. */
  #hasPlacesFor({ shape, count }: RequestPart): boolean {
    const { index } = this.pool;
    let places = 0;
    index.search(shape, this.#few, (node) => {
      if (this.#isInRegion(node) && nodeRulesOut(node, shape) === undefined) places += index.places(node, shape);
      return places >= count;
    });
    return places >= count;
  }

  #attempt(anchor: NodeInfo | undefined): Allocation[] | undefined {
    const { pool, caps } = this.placing;
    const { job, queue } = this.placing.requester;
    const allocations: Allocation[] = [];
    /** For each task, the kinds of node that led nowhere. */
    const failed: Set<string>[] = [];
    for (let task = this.#tasks[0]; task; task = this.#tasks[allocations.length]) {
      const { shape } = task;
      const node = this.#choose(
        shape,
        failed[allocations.length],
        allocations.length === 0 && anchor ? [anchor] : undefined,
      );
      if (node) {
        const tasks = this.#runLength(allocations.length, node);
        for (const devices of chooseDevices(pool.ledger, node.devices, shape, tasks, caps)) {
          const { group, shape: its, requested = its, nodeGroups } = this.#tasks[allocations.length] as Tasks;
          const charged = chargedFor(requested, node.devices.all, devices);
          const allocation = { job, queue, group, cluster: pool.cluster, node: node.name, shape: charged, devices };
          if (nodeGroups) Object.assign(allocation, { nodeGroups });
          const volumes = its.rules?.claims && pool.storage.choose(node, its.rules);
          if (volumes?.length) Object.assign(allocation, { volumes });
          allocations.push(allocation);
          pool.add(allocation, node);
          spend(caps, allocation, 1n);
        }
        continue;
      }
      const last = this.#backtracksLeft-- > 0 ? allocations.pop() : undefined;
      if (!last) {
        for (const allocation of allocations) takeBack(this.placing, allocation);
        return undefined;
      }
      const vacated = takeBack(this.placing, last);
      failed.length = allocations.length + 1;
      failed[allocations.length] = (failed[allocations.length] ?? new Set<string>()).add(this.#classifier()(vacated));
    }
    return allocations;
  }

  /**
   * Says how many tasks from this one on go to its node. Without peer rules, the best node stays best until it is full.
   */
  #runLength(from: number, node: NodeInfo): number {
    const { shape, kind } = this.#tasks[from] as Tasks;
    if (this.#tasks[from + 1]?.kind !== kind) return 1;
    const { preferredPeers, preferredSpread } = shape.rules ?? {};
    if (this.request.dependsOnPeers || crowdsItself(shape) || preferredPeers || preferredSpread) return 1;
    const most = Math.min(this.pool.index.places(node, shape), this.#allowed(node, shape));
    let length = 1;
    while (length < most && this.#tasks[from + length]?.kind === kind) length++;
    return length;
  }

  /** Of the nodes that go least against the task's preferences, chooses the one that packs best. */
  #choose(shape: Shape, failed: ReadonlySet<string> | undefined, among: NodeInfo[] | undefined): NodeInfo | undefined {
    const filter = new NodeFilter(this.pool, shape);
    const penaltyOn = penaltyOf(this.pool, shape);
    const kindOf = failed && this.#classifier();
    let best: NodeInfo | undefined;
    let least = Number.POSITIVE_INFINITY;
    visitBestFirst(this.pool, shape, among ?? filter.among ?? this.#few, (node) => {
      if (this.#allowed(node, shape) < 1 || filter.ruleOut(node) !== undefined) return false;
      const against = penaltyOn(node);
      if (against >= least || (kindOf && failed.has(kindOf(node))) || !this.#hasDevices(node, shape)) return false;
      [best, least] = [node, against];
      return least <= 0;
    });
    return best;
  }

  /** Says how many tasks may go to the node, apart from its free resources and the rules. */
  #allowed(node: NodeInfo, shape: Shape): number {
    if (!this.#isInRegion(node)) return 0;
    return this.placing.requester.allowance?.(node, shape) ?? Number.POSITIVE_INFINITY;
  }

  /** The free index has checked the amounts already, and most often those say it all. */
  #hasDevices({ devices }: NodeInfo, shape: Shape): boolean {
    const { caps } = this.placing;
    return (!caps && isByAmount(devices, shape)) || chooseDevices(this.pool.ledger, devices, shape, 1, caps).length > 0;
  }

  #isInRegion(node: NodeInfo): boolean {
    return this.#region?.has(node) ?? true;
  }

  /** Nodes of one kind are the same to this request, so a task that failed on one need not try the others. */
  #classifier(): (node: NodeInfo) => string {
    if (this.request.dependsOnPeers) return ({ name }) => name;
    const filters = this.#shapes.map((shape) => new NodeFilter(this.pool, shape));
    return (node) => {
      // Equal amounts of published devices need not be alike.
      if (node.devices.published.length > 0) return node.name;
      const verdicts = filters
        .map((filter, at) =>
          filter.ruleOut(node) === undefined ? this.#allowed(node, this.#shapes[at] as Shape) : "-",
        )
        .join();
      return `${this.pool.index.freeKey(node)} ${Math.min(node.slots, this.#tasks.length)} ${verdicts}`;
    };
  }

  /**
   * Returns one node in each domain for the first task. If the tasks must stay together, that choice settles it for
   * all.
   */
  #anchors(): NodeInfo[] {
    const keys = this.#shapes.flatMap(({ rules }) => rules?.affinity ?? []).map(({ topologyKey }) => topologyKey);
    const oneNode = this.#shapes.some(sharesItsNode);
    if (keys.length === 0 && !oneNode) return [];
    const { shape } = this.#tasks[0] as Tasks;
    const { index } = this.pool;
    const filter = new NodeFilter(this.pool, shape);
    const domains = new Map<string, { readonly anchor: NodeInfo; places: number }>();
    index.search(shape, filter.among, (node) => {
      if (!this.#isInRegion(node) || filter.ruleOut(node) !== undefined) return false;
      const id = oneNode ? node.name : keys.map((key) => node.label(key)).join("\n");
      const domain = domains.get(id) ?? { anchor: node, places: 0 };
      domain.places += index.places(node, shape);
      domains.set(id, domain);
      return false;
    });
    const needed = this.#shapes.length === 1 ? this.#tasks.length : 1;
    return [...domains.values()].filter(({ places }) => places >= needed).map(({ anchor }) => anchor);
  }
}

function hardestFirst(a: Tasks, b: Tasks): number {
  return (
    Number(b.shape.rules !== undefined) - Number(a.shape.rules !== undefined) ||
    compareSize(b.shape.resources, a.shape.resources) ||
    compareText(a.kind, b.kind)
  );
}

/** Moves each part behind those that its affinity asks for. */
function peersFirst(parts: readonly Tasks[]): Tasks[] {
  const left = [...parts];
  const awaitsAnother = ({ shape }: Tasks): boolean =>
    shape.rules?.affinity !== undefined &&
    !hasAffinityFor(shape, shape) &&
    left.some((each) => hasAffinityFor(shape, each.shape));
  const ordered: Tasks[] = [];
  while (left.length > 0) {
    const next = left.findIndex((part) => !awaitsAnother(part));
    ordered.push(...left.splice(Math.max(next, 0), 1));
  }
  return ordered;
}
