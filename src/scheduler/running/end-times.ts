import type { NodeInfo } from "../nodes/node.ts";
import { Ranking } from "../structures/ranking.ts";
import { type RunningTask, willEnd } from "./run.ts";

/** One cluster's busy nodes, ranked by when their first run ends and by when their last does. */
export class EndTimeIndex {
  /** The nodes by their ids in the rankings. An idle node gives its id back. */
  readonly #nodes: (NodeInfo | undefined)[] = [];
  readonly #spareIds: number[] = [];
  readonly #byFirstEnd = new Ranking();
  readonly #byLastEnd = new Ranking();

  /** Ranks a node again after its runs have changed. They must be in the order of their ends. */
  update(node: NodeInfo, runs: readonly RunningTask[]): void {
    const id = node.endTimeId ?? this.#enrol(node);
    const first = runs.find(willEnd);
    this.#byFirstEnd.set(id, endOf(first));
    this.#byLastEnd.set(id, endOf(first && runs.findLast(willEnd)), runs.length);
    if (first) return;
    this.#nodes[id] = undefined;
    node.endTimeId = undefined;
    this.#spareIds.push(id);
  }

  /** Returns up to `count` usable nodes from the front of each order. */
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
    node.endTimeId = id;
    return id;
  }
}

/** Only an idle node ranks as infinite, so an unknown end is capped. */
function endOf(run: RunningTask | undefined): number {
  return run ? Math.min(run.endMs, Number.MAX_VALUE) : Number.POSITIVE_INFINITY;
}
