import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import { Residents } from "../rules/residents.ts";
import { Topology } from "../rules/topology.ts";
import type { NodeSpec, Resident } from "../types.ts";
import { Node } from "./node.ts";
import { Packing } from "./packing.ts";
import { RoomIndex } from "./room-index.ts";

/** Taints that Kubernetes puts on a node while it is in some state, and takes off again. */
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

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
  readonly #unfiled = new Set<Node>();
  readonly packing = new Packing();
  readonly residents = new Residents();
  readonly #nodes = new Map<string, Node>();
  readonly #capacity = new Map<string, bigint>();
  readonly #free = new Map<string, bigint>();
  #emptied: Pool | undefined;
  #topology: Topology | undefined;

  constructor(readonly cluster: string) {}

  get size(): number {
    return this.#nodes.size;
  }

  get capacity(): Amounts {
    return this.#capacity;
  }

  /** On the nodes that may take work. */
  get free(): Amounts {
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
    this.#emptied?.describe(name, spec && atBest(spec));
    this.#topology = undefined;
    return this.#change(name, (node) => {
      addTo(this.#capacity, node.capacity, -1);
      node.spec = spec;
      addTo(this.#capacity, node.capacity);
    });
  }

  add(name: string, residents: readonly Resident[]): void {
    this.#change(name, (node) => {
      for (const resident of residents) {
        node.add(resident);
        this.residents.add(resident, node);
      }
    });
  }

  remove(resident: Resident): Node {
    return this.#change(resident.node, (node) => {
      node.remove(resident);
      this.residents.delete(resident);
    });
  }

  /** The same cluster with no work on it and no node drained: the most room that it could ever have. */
  emptied(): Pool {
    if (!this.#emptied) {
      this.#emptied = new Pool(this.cluster);
      for (const { name, spec } of this.#nodes.values()) if (spec) this.#emptied.describe(name, atBest(spec));
    }
    return this.#emptied;
  }

  #change(name: string, change: (node: Node) => void): Node {
    const node = this.#nodes.get(name) ?? new Node(this.cluster, name);
    change(node);
    this.#unfiled.add(node);
    if (node.spec || node.residents.size > 0) this.#nodes.set(name, node);
    else this.#nodes.delete(name);
    return node;
  }

  #file(): void {
    if (this.#unfiled.size === 0) return;
    // All go out first, since one that has vanished may be back under the same name.
    for (const node of this.#unfiled) addTo(this.#free, this.#index.delete(node) ?? NOTHING, -1);
    for (const node of this.#unfiled) {
      if (!(node.spec?.schedulable || node.spec?.traits?.cordoned) || node.slots === 0) continue;
      const free = node.free();
      this.#index.add(node, free);
      addTo(this.#free, free);
    }
    this.#unfiled.clear();
  }
}

function atBest(spec: NodeSpec): NodeSpec {
  const taints = spec.traits?.taints?.filter(({ key }) => !PASSING_TAINT.test(key));
  return { ...spec, schedulable: true, traits: { ...spec.traits, taints } };
}
