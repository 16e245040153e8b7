import { Backlog } from "./backlog/backlog.ts";
import type { NodeInfo } from "./nodes/node.ts";
import { NodePool } from "./nodes/pool.ts";
import type { Scale } from "./queues/meter.ts";
import { Reservations } from "./reservations/reservations.ts";
import { Running } from "./running/running.ts";
import { Vector } from "./structures/vector.ts";
import type { NodeAllocation, SchedulerOptions } from "./types.ts";

/** In runs looked at. It keeps the search for victims in a large cluster to a few percent of the time. */
export const CREDIT = { most: 2000, perMs: 10 };
const HALF_LIFE_MS = 24 * 3_600_000;

/** What the parts of the scheduler share. */
export class State {
  readonly backfill: NonNullable<SchedulerOptions["backfill"]>;
  readonly scale: Scale;
  readonly pools = new Map<string, NodePool>();
  readonly running = new Running();
  readonly backlog: Backlog;
  readonly reservations = new Reservations(this);
  /**
   * Rises with every change of who holds or asks for what. Between two such, a ticket tries once for victims and once
   * for a reservation, so deciding always comes to an end.
   */
  version = 0;
  /** How much of that rise is from grants that only took room. */
  taken = 0;
  /** What searches for victims may still cost. With few tasks running they are free. */
  searchCredit = CREDIT.most;

  constructor(readonly options: SchedulerOptions) {
    const { backfill = "default", halfLifeMs = HALF_LIFE_MS } = options;
    this.backfill = backfill;
    this.scale = { nowMs: 0, halfLifeMs, capacity: new Vector() };
    this.backlog = new Backlog(this.scale, backfill === "default", (cluster) => this.pool(cluster));
  }

  /** Rises with those, and with reservations too. */
  get stamp(): number {
    return this.version + this.reservations.version;
  }

  /** Rises only with changes that may leave more to a job that does not mind its neighbours. */
  get easings(): number {
    return this.version - this.taken + this.reservations.ended;
  }

  get nowMs(): number {
    return this.scale.nowMs;
  }

  pool(cluster: string): NodePool {
    let pool = this.pools.get(cluster);
    if (!pool) {
      pool = new NodePool(cluster);
      this.pools.set(cluster, pool);
    }
    return pool;
  }

  nodeOf({ cluster, node }: NodeAllocation): NodeInfo {
    const found = this.pools.get(cluster)?.node(node);
    if (!found) throw new Error(`no room is taken on ${node} of ${cluster}`);
    return found;
  }

  /** Who is on the node has changed, or until when. */
  touch(node: NodeInfo): void {
    this.version++;
    const runs = this.running.on(node);
    runs.index.update(runs);
    this.reservations.touch(node);
  }
}
