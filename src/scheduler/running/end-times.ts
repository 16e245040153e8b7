import type { NodeInfo } from "../nodes/node.ts";
import { Ranking } from "../structures/ranking.ts";
import { runsEndingOn, type TaskRun } from "./running.ts";

/** One cluster's busy nodes, by when they next free room and by when they are empty. */
export class Drains {
  /** The nodes by their ids in the rankings. One that is idle gives its id back. */
  readonly #nodes: (NodeInfo | undefined)[] = [];
  readonly #spareIds: number[] = [];
  readonly #byFirstEnd = new Ranking();
  readonly #byLastEnd = new Ranking();

  /** Its runs have changed. */
  touch(node: NodeInfo): void {
    const runs = runsEndingOn(node);
    const id = node.drainId ?? this.#enrol(node);
    this.#byFirstEnd.set(id, endOf(runs[0]));
    this.#byLastEnd.set(id, endOf(runs[runs.length - 1]), runs.length);
    if (runs.length > 0) return;
    this.#nodes[id] = undefined;
    node.drainId = undefined;
    this.#spareIds.push(id);
  }

  /** Up to `count` usable nodes from the front of each order. */
  soonest(count: number, isUsable: (node: NodeInfo) => boolean): Set<NodeInfo> {
    const found = new Set<NodeInfo>();
    for (const ranking of [this.#byFirstEnd, this.#byLastEnd]) {
      let left = count;
      ranking.search((id) => {
        const node = this.#nodes[id] as NodeInfo;
        if (!isUsable(node)) return false;
        found.add(node);
        return --left === 0;
      });
    }
    return found;
  }

  #enrol(node: NodeInfo): number {
    const id = this.#spareIds.pop() ?? this.#nodes.length;
    this.#nodes[id] = node;
    node.drainId = id;
    return id;
  }
}

/** Only an idle node's is infinite. */
function endOf(run: TaskRun | undefined): number {
  return run ? Math.min(run.endMs, Number.MAX_VALUE) : Number.POSITIVE_INFINITY;
}
