import { compareSize, compareText } from "../nodes/free-index.ts";
import { sizeOf } from "../nodes/free-resources.ts";
import { chooseGpus, withModels } from "../nodes/gpus.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { hasAffinityFor } from "../requests/peers.ts";
import { mergedParts, type PlacementRequest, type RequestPart } from "../requests/request.ts";
import { FEW_NODES, NodeFilter } from "../rules/filter.ts";
import { nodeRulesOut } from "../rules/node-rules.ts";
import { penaltyOf } from "../rules/preferences.ts";
import type { Allocation, Shape } from "../types.ts";
import { visitBestFirst } from "./choice.ts";
import { regionsFor } from "./domains.ts";

/** Packing tasks of several shapes is bin packing, so the search for a way is cut off. */
const MOST_BACKTRACKS = 500;

/** Says how many more tasks of the shape may go on the node, where reservations allow fewer than would fit. */
export type NodeAllowance = (node: NodeInfo, shape: Shape) => number;

/** Who the allocations will belong to. `groups` gives the job's group for each part of the request. */
export interface Requester {
  readonly job: string;
  readonly queue: string;
  readonly groups: readonly number[];
  readonly allowance?: NodeAllowance;
}

type Task = PlacementRequest["parts"][number] & { readonly group: number };

const ANONYMOUS: Requester = { job: "", queue: "", groups: [] };

/** Allocates resources in the pool for every task of the request, or for none. */
export function place(
  pool: NodePool,
  request: PlacementRequest,
  requester: Requester = ANONYMOUS,
): Allocation[] | undefined {
  if (!pool.free.covers(request.resources)) return undefined;
  const part = request.parts[0] as RequestPart;
  // Counting changes nothing, so it is much cheaper than placing most of a gang and taking it back.
  if (isCountable(request) && part.count > 1 && !hasPlaces(pool, part, requester.allowance)) return undefined;
  return new Search(pool, request, requester).run();
}

/** Whether `place` would succeed. */
export function fits(pool: NodePool, request: PlacementRequest, allowance?: NodeAllowance): boolean {
  if (isCountable(request))
    return pool.free.covers(request.resources) && hasPlaces(pool, request.parts[0] as RequestPart, allowance);
  const allocations = place(pool, request, { ...ANONYMOUS, allowance });
  for (const allocation of allocations ?? []) pool.remove(allocation);
  return allocations !== undefined;
}

/** Whether the tasks are alike and compete only for resources, so that counting places tells if the request fits. */
function isCountable({ parts, dependsOnPeers, topology, gpuCaps }: PlacementRequest): boolean {
  return parts.length === 1 && !dependsOnPeers && !topology && !gpuCaps && !parts[0]?.shape.rules?.hostPorts;
}

function hasPlaces(pool: NodePool, { shape, count }: RequestPart, allowance: NodeAllowance | undefined): boolean {
  const { index } = pool;
  const filter = new NodeFilter(pool, shape);
  let places = 0;
  index.search(shape.resources, filter.among, (node) => {
    const allowed = allowance?.(node, shape) ?? Number.POSITIVE_INFINITY;
    if (allowed >= 1 && filter.ruleOut(node) === undefined)
      places += Math.min(index.places(node, shape.resources), allowed);
    return places >= count;
  });
  return places >= count;
}

/** Each task is allocated before the next one's node is chosen, so rules hold among the tasks of one request too. */
class Search {
  readonly #tasks: Task[] = [];
  /** The request's parts and their shapes, merged by kind. */
  readonly #kinds: readonly RequestPart[];
  readonly #shapes: readonly Shape[];
  #backtracksLeft = 0;
  /** The nodes that the request's topology keeps this try to. */
  #region: ReadonlySet<NodeInfo> | undefined;
  /** What is left of the request's caps on GPU models. */
  readonly #gpuCaps: Map<string, bigint> | undefined;

  constructor(
    private readonly pool: NodePool,
    private readonly request: PlacementRequest,
    private readonly requester: Requester,
  ) {
    const parts = request.parts.map(({ shape, requested, nodeGroups, count, kind }, at) => ({
      shape,
      requested,
      nodeGroups,
      count,
      kind,
      group: requester.groups[at] ?? at,
    }));
    if (parts.length > 1) parts.sort(hardestFirst);
    for (const part of request.dependsOnPeers ? peersFirst(parts) : parts) {
      for (let at = 0; at < part.count; at++) this.#tasks.push(part);
    }
    this.#kinds = mergedParts(request);
    this.#shapes = this.#kinds.map(({ shape }) => shape);
    this.#gpuCaps = request.gpuCaps && new Map(request.gpuCaps);
  }

  run(): Allocation[] | undefined {
    if (!this.request.topology) return this.#search();
    for (const nodes of regionsFor(this.pool, this.request, this.requester.job, (node, shape) =>
      this.#lent(node, shape),
    )) {
      this.#region = nodes && new Set(nodes);
      const allocations = this.#search();
      if (allocations) return allocations;
    }
    return undefined;
  }

  #search(): Allocation[] | undefined {
    this.#backtracksLeft = 0;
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
    index.search(shape.resources, undefined, (node) => {
      if (this.#isInRegion(node) && nodeRulesOut(node, shape) === undefined)
        places += index.places(node, shape.resources);
      return places >= count;
    });
    return places >= count;
  }

  #attempt(anchor: NodeInfo | undefined): Allocation[] | undefined {
    const { pool } = this;
    const { job, queue } = this.requester;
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
        for (const gpus of this.#gpusFor(node, shape, this.#runLength(allocations.length, node))) {
          const { group, shape: its, requested = its, nodeGroups } = this.#tasks[allocations.length] as Task;
          const charged = withModels(requested, node.spec?.gpus ?? [], gpus);
          const allocation = { job, queue, group, cluster: pool.cluster, node: node.name, shape: charged, gpus };
          if (nodeGroups) Object.assign(allocation, { nodeGroups });
          allocations.push(allocation);
          pool.add(allocation, node);
          this.#spend(charged, 1n);
        }
        continue;
      }
      const last = this.#backtracksLeft-- > 0 ? allocations.pop() : undefined;
      if (!last) {
        for (const allocation of allocations) this.#undo(allocation);
        return undefined;
      }
      const vacated = this.#undo(last);
      failed.length = allocations.length + 1;
      failed[allocations.length] = (failed[allocations.length] ?? new Set<string>()).add(this.#classifier()(vacated));
    }
    return allocations;
  }

  #undo(allocation: Allocation): NodeInfo {
    this.#spend(allocation.shape, -1n);
    return this.pool.remove(allocation);
  }

  #spend({ resources }: Shape, times: bigint): void {
    this.#gpuCaps?.forEach((left, model, caps) => {
      caps.set(model, left - times * (resources.get(model) ?? 0n));
    });
  }

  #gpusFor(node: NodeInfo, { resources }: Shape, tasks: number): (readonly string[])[] {
    return chooseGpus(node.gpus.available, sizeOf(resources), tasks, this.#gpuCaps);
  }

  /**
   * Says how many tasks from this one on go to its node. Without peer rules, the best node stays best until it is full.
   */
  #runLength(from: number, node: NodeInfo): number {
    const { shape, kind } = this.#tasks[from] as Task;
    if (this.#tasks[from + 1]?.kind !== kind) return 1;
    const { hostPorts, preferredPeers, preferredSpread } = shape.rules ?? {};
    if (this.request.dependsOnPeers || hostPorts || preferredPeers || preferredSpread) return 1;
    const most = Math.min(this.pool.index.places(node, shape.resources), this.#allowed(node, shape));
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
    const few = this.#region && this.#region.size <= FEW_NODES ? [...this.#region] : undefined;
    visitBestFirst(this.pool, shape, among ?? filter.among ?? few, (node) => {
      if (this.#allowed(node, shape) < 1 || filter.ruleOut(node) !== undefined) return false;
      if (kindOf && failed.has(kindOf(node))) return false;
      const against = penaltyOn(node);
      if (against < least) best = node;
      least = Math.min(least, against);
      return least <= 0;
    });
    return best;
  }

  /** Says how many tasks may go to the node, apart from its free resources and the rules. */
  #allowed(node: NodeInfo, shape: Shape): number {
    if (!this.#isInRegion(node)) return 0;
    const lent = this.#lent(node, shape);
    return this.#gpuCaps ? Math.min(lent, this.#gpusFor(node, shape, this.#tasks.length).length) : lent;
  }

  #isInRegion(node: NodeInfo): boolean {
    return this.#region?.has(node) ?? true;
  }

  #lent(node: NodeInfo, shape: Shape): number {
    return this.requester.allowance?.(node, shape) ?? Number.POSITIVE_INFINITY;
  }

  /** Nodes of one kind are the same to this request, so a task that failed on one need not try the others. */
  #classifier(): (node: NodeInfo) => string {
    if (this.request.dependsOnPeers) return ({ name }) => name;
    const filters = this.#shapes.map((shape) => new NodeFilter(this.pool, shape));
    return (node) => {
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
    const oneNode = this.#shapes.some(({ rules }) => rules?.claims?.some(({ limit }) => limit === "oneNode"));
    if (keys.length === 0 && !oneNode) return [];
    const { shape } = this.#tasks[0] as Task;
    const { index } = this.pool;
    const filter = new NodeFilter(this.pool, shape);
    const domains = new Map<string, { readonly anchor: NodeInfo; places: number }>();
    index.search(shape.resources, filter.among, (node) => {
      if (!this.#isInRegion(node) || filter.ruleOut(node) !== undefined) return false;
      const id = oneNode ? node.name : keys.map((key) => node.label(key)).join("\n");
      const domain = domains.get(id) ?? { anchor: node, places: 0 };
      domain.places += index.places(node, shape.resources);
      domains.set(id, domain);
      return false;
    });
    const needed = this.#shapes.length === 1 ? this.#tasks.length : 1;
    return [...domains.values()].filter(({ places }) => places >= needed).map(({ anchor }) => anchor);
  }
}

function hardestFirst(a: Task, b: Task): number {
  return (
    Number(b.shape.rules !== undefined) - Number(a.shape.rules !== undefined) ||
    compareSize(b.shape.resources, a.shape.resources) ||
    compareText(a.kind, b.kind)
  );
}

/** Moves each part behind those that its affinity asks for. */
function peersFirst(parts: readonly Task[]): Task[] {
  const left = [...parts];
  const awaitsAnother = ({ shape }: Task): boolean =>
    shape.rules?.affinity !== undefined &&
    !hasAffinityFor(shape, shape) &&
    left.some((each) => hasAffinityFor(shape, each.shape));
  const ordered: Task[] = [];
  while (left.length > 0) {
    const next = left.findIndex((part) => !awaitsAnother(part));
    ordered.push(...left.splice(Math.max(next, 0), 1));
  }
  return ordered;
}
