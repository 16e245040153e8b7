import { type Ask, mergedParts, type Part } from "../ask.ts";
import { nodeRulesOut } from "../rules/node-rules.ts";
import { isDrawnTo } from "../rules/peers.ts";
import { reluctanceOf } from "../rules/preferences.ts";
import { FEW_NODES, Sieve } from "../rules/sieve.ts";
import type { Hold, Shape } from "../types.ts";
import { visitBestFirst } from "./choice.ts";
import { regionsFor } from "./domains.ts";
import { chooseGpus, withModels } from "./gpus.ts";
import type { Node } from "./node.ts";
import type { Pool } from "./pool.ts";
import { sizeOf } from "./room.ts";
import { compareSize, compareText } from "./room-index.ts";

/** Packing tasks of several shapes is bin packing, so the search for a way is cut off. */
const MOST_BACKTRACKS = 500;

/** Whose the holds will be. `groups` gives the job's group for each part of the ask. */
export interface Claimant {
  readonly job: string;
  readonly queue: string;
  readonly groups: readonly number[];
  /** How many more tasks of the shape it may put on the node, where that is fewer than there is room for. */
  readonly allowance?: (node: Node, shape: Shape) => number;
}

type Task = Ask["parts"][number] & { readonly group: number };

const NOBODY: Claimant = { job: "", queue: "", groups: [] };

/** Takes room in the pool for every task of the ask, or for none. */
export function place(pool: Pool, ask: Ask, claimant: Claimant = NOBODY): Hold[] | undefined {
  if (!pool.free.covers(ask.room)) return undefined;
  const part = ask.parts[0] as Part;
  // Counting changes nothing, so it is much cheaper than placing most of a gang and taking it back.
  if (isCountable(ask) && part.count > 1 && !hasPlaces(pool, part, claimant.allowance)) return undefined;
  return new Search(pool, ask, claimant).run();
}

/** Whether `place` would succeed. */
export function fits(pool: Pool, ask: Ask, allowance?: Claimant["allowance"]): boolean {
  if (isCountable(ask)) return pool.free.covers(ask.room) && hasPlaces(pool, ask.parts[0] as Part, allowance);
  const holds = place(pool, ask, { ...NOBODY, allowance });
  for (const hold of holds ?? []) pool.remove(hold);
  return holds !== undefined;
}

/** Whether its tasks are alike and take nothing from each other but room, so that counting places tells if it fits. */
function isCountable({ parts, social, topology, gpuCaps }: Ask): boolean {
  return parts.length === 1 && !social && !topology && !gpuCaps && !parts[0]?.shape.rules?.hostPorts;
}

function hasPlaces(pool: Pool, { shape, count }: Part, allowance: Claimant["allowance"]): boolean {
  const { index } = pool;
  const sieve = new Sieve(pool, shape);
  let places = 0;
  index.search(shape.resources, sieve.among, (node) => {
    const allowed = allowance?.(node, shape) ?? Number.POSITIVE_INFINITY;
    if (allowed >= 1 && sieve.ruleOut(node) === undefined)
      places += Math.min(index.places(node, shape.resources), allowed);
    return places >= count;
  });
  return places >= count;
}

/** Each task's room is taken before the next one's node is chosen, so rules hold among the tasks of one ask too. */
class Search {
  readonly #tasks: Task[] = [];
  /** One of each for each kind of task. */
  readonly #kinds: readonly Part[];
  readonly #shapes: readonly Shape[];
  #backtracksLeft = 0;
  /** The nodes that the ask's topology keeps this try to. */
  #region: ReadonlySet<Node> | undefined;
  /** What is left of the ask's caps on GPU models. */
  readonly #gpuCaps: Map<string, bigint> | undefined;

  constructor(
    private readonly pool: Pool,
    private readonly ask: Ask,
    private readonly claimant: Claimant,
  ) {
    const parts = ask.parts.map(({ shape, asked, count, kind }, at) => ({
      shape,
      asked,
      count,
      kind,
      group: claimant.groups[at] ?? at,
    }));
    if (parts.length > 1) parts.sort(hardestFirst);
    for (const part of ask.social ? peersFirst(parts) : parts) {
      for (let at = 0; at < part.count; at++) this.#tasks.push(part);
    }
    this.#kinds = mergedParts(ask);
    this.#shapes = this.#kinds.map(({ shape }) => shape);
    this.#gpuCaps = ask.gpuCaps && new Map(ask.gpuCaps);
  }

  run(): Hold[] | undefined {
    if (!this.ask.topology) return this.#search();
    for (const nodes of regionsFor(this.pool, this.ask, this.claimant.job, (node, shape) => this.#lent(node, shape))) {
      this.#region = nodes && new Set(nodes);
      const holds = this.#search();
      if (holds) return holds;
    }
    return undefined;
  }

  #search(): Hold[] | undefined {
    this.#backtracksLeft = 0;
    let holds = this.#attempt(undefined);
    if (holds || this.#tasks.length === 1) return holds;
    const choicesMatter = this.#choicesMatter();
    if (!(choicesMatter || this.ask.social) || !this.#kinds.every((part) => this.#hasPlacesFor(part))) return undefined;
    for (const anchor of this.#anchors()) holds ??= this.#attempt(anchor);
    if (holds || !choicesMatter) return holds;
    this.#backtracksLeft = MOST_BACKTRACKS;
    return this.#attempt(undefined);
  }

  /** With one kind of task, kept apart in at most one way, taking a node never costs more places than it gives. */
  #choicesMatter(): boolean {
    const { antiAffinity = [], spread = [] } = this.#shapes[0]?.rules ?? {};
    return this.#shapes.length > 1 || new Set([...antiAffinity, ...spread].map((term) => term.topologyKey)).size > 1;
  }

  /** A quick count that spares most searches which would fail. */
  #hasPlacesFor({ shape, count }: Part): boolean {
    const { index } = this.pool;
    let places = 0;
    index.search(shape.resources, undefined, (node) => {
      if (this.#isInRegion(node) && nodeRulesOut(node, shape) === undefined)
        places += index.places(node, shape.resources);
      return places >= count;
    });
    return places >= count;
  }

  #attempt(anchor: Node | undefined): Hold[] | undefined {
    const { pool } = this;
    const { job, queue } = this.claimant;
    const holds: Hold[] = [];
    /** For each task, the kinds of node that led nowhere. */
    const failed: Set<string>[] = [];
    for (let task = this.#tasks[0]; task; task = this.#tasks[holds.length]) {
      const { shape } = task;
      const node = this.#choose(shape, failed[holds.length], holds.length === 0 && anchor ? [anchor] : undefined);
      if (node) {
        for (const gpus of this.#gpusFor(node, shape, this.#runLength(holds.length, node))) {
          const { group, shape: its, asked = its } = this.#tasks[holds.length] as Task;
          const charged = withModels(asked, node.spec?.gpus ?? [], gpus);
          const hold = { job, queue, group, cluster: pool.cluster, node: node.name, shape: charged, gpus };
          holds.push(hold);
          pool.add(hold, node);
          this.#spend(charged, 1n);
        }
        continue;
      }
      const last = this.#backtracksLeft-- > 0 ? holds.pop() : undefined;
      if (!last) {
        for (const hold of holds) this.#undo(hold);
        return undefined;
      }
      const vacated = this.#undo(last);
      failed.length = holds.length + 1;
      failed[holds.length] = (failed[holds.length] ?? new Set<string>()).add(this.#classifier()(vacated));
    }
    return holds;
  }

  #undo(hold: Hold): Node {
    this.#spend(hold.shape, -1n);
    return this.pool.remove(hold);
  }

  #spend({ resources }: Shape, times: bigint): void {
    this.#gpuCaps?.forEach((left, model, caps) => {
      caps.set(model, left - times * (resources.get(model) ?? 0n));
    });
  }

  #gpusFor(node: Node, { resources }: Shape, tasks: number): (readonly string[])[] {
    return chooseGpus(node.gpus.withRoom, sizeOf(resources), tasks, this.#gpuCaps);
  }

  /** How many tasks from this one on go to its node. Unless they mind each other, the best node stays so until it is full. */
  #runLength(from: number, node: Node): number {
    const { shape, kind } = this.#tasks[from] as Task;
    if (this.#tasks[from + 1]?.kind !== kind) return 1;
    const { hostPorts, preferredPeers, preferredSpread } = shape.rules ?? {};
    if (this.ask.social || hostPorts || preferredPeers || preferredSpread) return 1;
    const most = Math.min(this.pool.index.places(node, shape.resources), this.#allowed(node, shape));
    let length = 1;
    while (length < most && this.#tasks[from + length]?.kind === kind) length++;
    return length;
  }

  /** Of the nodes that go least against the task's preferences, the one that packs best. */
  #choose(shape: Shape, failed: ReadonlySet<string> | undefined, among: Node[] | undefined): Node | undefined {
    const sieve = new Sieve(this.pool, shape);
    const reluctance = reluctanceOf(this.pool, shape);
    const kindOf = failed && this.#classifier();
    let best: Node | undefined;
    let least = Number.POSITIVE_INFINITY;
    const few = this.#region && this.#region.size <= FEW_NODES ? [...this.#region] : undefined;
    visitBestFirst(this.pool, shape, among ?? sieve.among ?? few, (node) => {
      if (this.#allowed(node, shape) < 1 || sieve.ruleOut(node) !== undefined) return false;
      if (kindOf && failed.has(kindOf(node))) return false;
      const against = reluctance(node);
      if (against < least) best = node;
      least = Math.min(least, against);
      return least <= 0;
    });
    return best;
  }

  /** How many tasks may go to the node, apart from its room and the rules. */
  #allowed(node: Node, shape: Shape): number {
    if (!this.#isInRegion(node)) return 0;
    const lent = this.#lent(node, shape);
    return this.#gpuCaps ? Math.min(lent, this.#gpusFor(node, shape, this.#tasks.length).length) : lent;
  }

  #isInRegion(node: Node): boolean {
    return this.#region?.has(node) ?? true;
  }

  #lent(node: Node, shape: Shape): number {
    return this.claimant.allowance?.(node, shape) ?? Number.POSITIVE_INFINITY;
  }

  /** Nodes of one kind are the same to this ask, so a task that failed on one need not try the others. */
  #classifier(): (node: Node) => string {
    if (this.ask.social) return ({ name }) => name;
    const sieves = this.#shapes.map((shape) => new Sieve(this.pool, shape));
    return (node) => {
      const verdicts = sieves
        .map((sieve, at) => (sieve.ruleOut(node) === undefined ? this.#allowed(node, this.#shapes[at] as Shape) : "-"))
        .join();
      return `${this.pool.index.roomKey(node)} ${Math.min(node.slots, this.#tasks.length)} ${verdicts}`;
    };
  }

  /** Where the tasks must stay together, the first one settles it for all. These are its choices, one for each domain. */
  #anchors(): Node[] {
    const keys = this.#shapes.flatMap(({ rules }) => rules?.affinity ?? []).map(({ topologyKey }) => topologyKey);
    const oneNode = this.#shapes.some(({ rules }) => rules?.claims?.some(({ limit }) => limit === "oneNode"));
    if (keys.length === 0 && !oneNode) return [];
    const { shape } = this.#tasks[0] as Task;
    const { index } = this.pool;
    const sieve = new Sieve(this.pool, shape);
    const domains = new Map<string, { readonly anchor: Node; places: number }>();
    index.search(shape.resources, sieve.among, (node) => {
      if (!this.#isInRegion(node) || sieve.ruleOut(node) !== undefined) return false;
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
    !isDrawnTo(shape, shape) &&
    left.some((each) => isDrawnTo(shape, each.shape));
  const ordered: Task[] = [];
  while (left.length > 0) {
    const next = left.findIndex((part) => !awaitsAnother(part));
    ordered.push(...left.splice(Math.max(next, 0), 1));
  }
  return ordered;
}
