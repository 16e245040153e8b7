import { covers } from "../../model/resources.ts";
import { type Ask, mergedParts, type Part } from "../ask.ts";
import { nodeRulesOut } from "../rules/node-rules.ts";
import { isDrawnTo } from "../rules/peers.ts";
import { reluctanceOf } from "../rules/preferences.ts";
import { Sieve } from "../rules/sieve.ts";
import type { Hold, Shape } from "../types.ts";
import type { Node } from "./node.ts";
import type { Pool } from "./pool.ts";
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
  return covers(pool.free, ask.total) ? new Search(pool, ask, claimant).run() : undefined;
}

/** Whether `place` would succeed. */
export function fits(pool: Pool, ask: Ask, allowance?: Claimant["allowance"]): boolean {
  const holds = place(pool, ask, { ...NOBODY, allowance });
  for (const hold of holds ?? []) pool.remove(hold);
  return holds !== undefined;
}

/** Each task's room is taken before the next one's node is chosen, so rules hold among the tasks of one ask too. */
class Search {
  readonly #tasks: Task[] = [];
  /** One of each for each kind of task. */
  readonly #kinds: readonly Part[];
  readonly #shapes: readonly Shape[];
  #backtracksLeft = 0;

  constructor(
    private readonly pool: Pool,
    private readonly ask: Ask,
    private readonly claimant: Claimant,
  ) {
    const parts = ask.parts
      .map(({ shape, count, kind }, at) => ({ shape, count, kind, group: claimant.groups[at] ?? at }))
      .sort(hardestFirst);
    for (const part of ask.social ? peersFirst(parts) : parts) {
      for (let at = 0; at < part.count; at++) this.#tasks.push(part);
    }
    this.#kinds = mergedParts(ask);
    this.#shapes = this.#kinds.map(({ shape }) => shape);
  }

  run(): Hold[] | undefined {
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
      if (nodeRulesOut(node, shape) === undefined) places += index.places(node, shape.resources);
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
        const from = holds.length;
        for (const gpus of node.chooseGpus(shape.resources, this.#runLength(from, node))) {
          const { group, shape: its } = this.#tasks[holds.length] as Task;
          holds.push({ job, queue, group, cluster: pool.cluster, node: node.name, shape: its, gpus });
        }
        pool.add(node.name, holds.slice(from));
        continue;
      }
      const last = this.#backtracksLeft-- > 0 ? holds.pop() : undefined;
      if (!last) {
        for (const hold of holds) pool.remove(hold);
        return undefined;
      }
      const vacated = pool.remove(last);
      failed.length = holds.length + 1;
      failed[holds.length] = (failed[holds.length] ?? new Set<string>()).add(this.#classifier()(vacated));
    }
    return holds;
  }

  /** How many tasks from this one on go to its node. Unless they mind each other, the best node stays so until it is full. */
  #runLength(from: number, node: Node): number {
    const { shape, kind } = this.#tasks[from] as Task;
    const { hostPorts, preferredPeers, preferredSpread } = shape.rules ?? {};
    if (this.ask.social || hostPorts || preferredPeers || preferredSpread) return 1;
    const most = Math.min(this.pool.index.places(node, shape.resources), this.#allowed(node, shape));
    let length = 1;
    while (length < most && this.#tasks[from + length]?.kind === kind) length++;
    return length;
  }

  /** Of the nodes that go least against the task's preferences, the fullest. */
  #choose(shape: Shape, failed: ReadonlySet<string> | undefined, among: Node[] | undefined): Node | undefined {
    const sieve = new Sieve(this.pool, shape);
    const reluctance = reluctanceOf(this.pool, shape);
    const kindOf = failed && this.#classifier();
    let best: Node | undefined;
    let least = Number.POSITIVE_INFINITY;
    this.pool.index.search(shape.resources, among ?? sieve.among, (node) => {
      if (this.#allowed(node, shape) < 1 || sieve.ruleOut(node) !== undefined) return false;
      if (kindOf && failed.has(kindOf(node))) return false;
      const against = reluctance(node);
      if (against < least) [best, least] = [node, against];
      return least <= 0;
    });
    return best;
  }

  #allowed(node: Node, shape: Shape): number {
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
      if (sieve.ruleOut(node) !== undefined) return false;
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
