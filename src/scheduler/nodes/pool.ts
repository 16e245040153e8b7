import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import type { Hold, NodeSpec } from "../types.ts";
import { Node } from "./node.ts";
import { RoomIndex } from "./room-index.ts";

/** One cluster's nodes. */
export class Pool {
  /** Whether new work may be placed here. */
  open = false;
  readonly index = new RoomIndex();
  readonly #nodes = new Map<string, Node>();
  readonly #capacity = new Map<string, bigint>();
  readonly #free = new Map<string, bigint>();
  #emptied: Pool | undefined;

  constructor(readonly cluster: string) {}

  get capacity(): Amounts {
    return this.#capacity;
  }

  /** On the nodes that take work. */
  get free(): Amounts {
    return this.#free;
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
    this.#emptied = undefined;
    return this.#change(name, (node) => {
      addTo(this.#capacity, node.spec?.capacity ?? NOTHING, -1);
      addTo(this.#capacity, spec?.capacity ?? NOTHING);
      node.spec = spec;
    });
  }

  add(hold: Hold): Node {
    return this.#change(hold.node, (node) => node.add(hold));
  }

  remove(hold: Hold): Node {
    return this.#change(hold.node, (node) => node.remove(hold));
  }

  /** The same cluster with no work on it and no node drained: the most room that it could ever have. */
  emptied(): Pool {
    if (!this.#emptied) {
      this.#emptied = new Pool(this.cluster);
      for (const { name, spec } of this.#nodes.values()) {
        if (spec) this.#emptied.describe(name, { ...spec, schedulable: true });
      }
    }
    return this.#emptied;
  }

  #change(name: string, change: (node: Node) => void): Node {
    const node = this.#nodes.get(name) ?? new Node(this.cluster, name);
    addTo(this.#free, this.index.delete(node) ?? NOTHING, -1);
    change(node);
    if (node.spec?.schedulable) {
      const free = node.free();
      this.index.add(node, free);
      addTo(this.#free, free);
    }
    if (node.spec || node.holds.size > 0) this.#nodes.set(name, node);
    else this.#nodes.delete(name);
    return node;
  }
}
