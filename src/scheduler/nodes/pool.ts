import { Residents } from "../rules/residents.ts";
import { Topology } from "../rules/topology.ts";
import { altered } from "../structures/altered.ts";
import { Vector } from "../structures/vector.ts";
import type { NodeSpec, Resident } from "../types.ts";
import { Drains } from "./drains.ts";
import { Node } from "./node.ts";
import { Packing } from "./packing.ts";
import { RoomIndex } from "./room-index.ts";

/** Taints that Kubernetes puts on a node while it is in some state, and takes off again. */
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

/** What is put off until it is needed is done anyway at this many nodes, so that no one pass is left with thousands. */
const MOST_PUT_OFF = 32;

/** One cluster's nodes. */
export class Pool {
  /** Whether new work may be placed here. */
  open = false;
  /** Rises whenever a node is described. */
  edition = 0;
  /** Of an emptied pool: the keys of asks that have been found to fit it. */
  readonly fitted = new Set<string>();
  readonly #index = new RoomIndex();
  /** Nodes that have changed since they were filed. Filing waits for a reader, so a run of changes costs one. */
  readonly #unfiled: Node[] = [];
  readonly drains = new Drains();
  readonly packing = new Packing();
  readonly #nodes = new Map<string, Node>();
  readonly residents = new Residents(this.#nodes);
  readonly #capacity = new Vector();
  readonly #free = new Vector();
  #emptied: Pool | undefined;
  #topology: Topology | undefined;

  constructor(
    readonly cluster: string,
    private readonly isEmptied = false,
  ) {}

  get size(): number {
    return this.#nodes.size;
  }

  get capacity(): Vector {
    return this.#capacity;
  }

  /** On the nodes that may take work. */
  get free(): Vector {
    this.#file();
    return this.#free;
  }

  /** It is good until the pool next changes. */
  get index(): RoomIndex {
    this.#file();
    return this.#index;
  }

  get topology(): Topology {
    this.#topology ??= new Topology(this.nodes());
    return this.#topology;
  }

  node(name: string): Node | undefined {
    return this.#nodes.get(name);
  }

  /** Those that are known to exist. */
  nodes(): Node[] {
    return [...this.#nodes.values()].filter((node) => node.spec);
  }

  /** With no spec, the node is gone. */
  describe(name: string, spec: NodeSpec | undefined): Node {
    this.edition++;
    this.fitted.clear();
    if (this.size >= MOST_PUT_OFF && !this.isEmptied) this.emptied();
    this.#emptied?.describe(name, spec && atBest(spec));
    this.#topology = undefined;
    const node = this.#nodeCalled(name);
    this.#capacity.add(node.capacity, -1);
    node.spec = spec;
    this.#capacity.add(node.capacity);
    return this.#changed(node);
  }

  /** `node` spares looking it up. */
  add(resident: Resident, node = this.#nodeCalled(resident.node)): Node {
    node.add(resident);
    this.residents.add(resident, node);
    // A trial takes residents away and brings them back, and a node that is gone goes with its last.
    if (!node.spec) this.#nodes.set(node.name, node);
    return this.#changed(node);
  }

  remove(resident: Resident, node = this.#nodeCalled(resident.node)): Node {
    node.remove(resident);
    this.residents.delete(resident);
    return this.#changed(node);
  }

  /** The same cluster with no work on it and no node drained: the most room that it could ever have. */
  emptied(): Pool {
    if (!this.#emptied) {
      this.#emptied = new Pool(this.cluster, true);
      for (const { name, spec } of this.#nodes.values()) if (spec) this.#emptied.describe(name, atBest(spec));
    }
    return this.#emptied;
  }

  #nodeCalled(name: string): Node {
    if (!this.#nodes.has(name)) this.#nodes.set(name, new Node(this.cluster, name));
    return this.#nodes.get(name) as Node;
  }

  #changed(node: Node): Node {
    if (!node.isUnfiled) this.#unfiled.push(node);
    node.isUnfiled = true;
    if (!node.spec && node.residents.length === 0) this.#nodes.delete(node.name);
    if (this.#unfiled.length >= MOST_PUT_OFF) this.#file();
    return node;
  }

  #file(): void {
    for (let node = this.#unfiled.pop(); node; node = this.#unfiled.pop()) {
      node.isUnfiled = false;
      const before = this.#index.delete(node);
      if (before) this.#free.add(before, -1);
      if (!(node.spec?.schedulable || node.spec?.traits?.cordoned) || node.slots === 0) continue;
      const free = node.free();
      this.#index.add(node, free);
      this.#free.add(free);
    }
  }
}

function atBest(spec: NodeSpec): NodeSpec {
  const taints = spec.traits?.taints?.filter(({ key }) => !PASSING_TAINT.test(key));
  return altered(spec, { schedulable: true, traits: spec.traits && altered(spec.traits, { taints }) });
}
