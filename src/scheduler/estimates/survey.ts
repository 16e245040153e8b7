// Rough estimates, for a backlog that is too long to play. Queues and users are taken to share what comes free by
// their weights, so what is ahead of a job is its user's earlier work, and as much again of each rival's.

import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { PendingDemand } from "../demands.ts";
import { fits } from "../placement/place.ts";
import type { Account } from "../queues/account.ts";
import type { Meter } from "../queues/meter.ts";
import type { QueueInfo } from "../queues/queue.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { RunningTask } from "../running/run.ts";
import type { State } from "../state.ts";
import { order, positionOf } from "../structures/sorted.ts";
import { vectorOf } from "../structures/vector.ts";
import { forEach, sorted, type Work } from "../structures/work.ts";
import { type Lane, laneKeyOf, laneOf } from "./lanes.ts";
import type { Lengths } from "./lengths.ts";
import { Load, Supply } from "./supply.ts";

/** Each lane costs a look at every node and task. Past so many, rules no longer tell lanes apart. */
const MOST_LANES_BY_RULES = 32;
const MOST_LANES = 64;

/** The waiting jobs of one user in one queue with one priority, oldest first. */
class Line {
  readonly total = new Load();
  readonly #arrivals: number[] = [];
  /** The three figures of the load that is ahead of each job. They are not objects, since there are very many. */
  readonly #sums: number[] = [];

  constructor(
    readonly account: Account,
    readonly priority: number,
  ) {}

  add(arrival: number, load: Load): void {
    this.#arrivals.push(arrival);
    this.#sums.push(this.total.size, this.total.work, this.total.endlessSize);
    this.total.add(load);
  }

  aheadOf(arrival: number): Load {
    const at = 3 * positionOf(this.#arrivals, arrival, order);
    const { size, work, endlessSize } = this.total;
    return new Load(this.#sums[at] ?? size, this.#sums[at + 1] ?? work, this.#sums[at + 2] ?? endlessSize);
  }
}

/** What runs and waits in one lane. */
class Traffic {
  readonly supply = new Supply();
  readonly supplyUnder = new Map<Meter, Supply>();
  readonly lines = new Map<QueueInfo, Map<string, Line>>();
  /** The load of each queue with those under it, and that of its own jobs. */
  readonly loads = new Map<QueueInfo, { readonly all: Load; readonly own: Load }>();

  constructor(readonly lane: Lane) {}

  addRunning({ node, needs, job }: RunningTask, endMs: number): void {
    if (!this.lane.nodes.has(node)) return;
    const size = needs.mostOf(this.lane.capacity);
    this.supply.add(size, endMs);
    for (const meter of job.account.limits) provide(this.supplyUnder, meter, () => new Supply()).add(size, endMs);
  }

  addWaiting({ queue, account, priority, arrival }: QueueEntry, load: Load): void {
    const lines = provide(this.lines, queue, () => new Map<string, Line>());
    provide(lines, `${priority} ${account.meter.user}`, () => new Line(account, priority)).add(arrival, load);
    for (const each of queue.path) {
      const { all, own } = provide(this.loads, each, () => ({ all: new Load(), own: new Load() }));
      all.add(load);
      if (each === queue) own.add(load);
    }
  }
}

/** What ran and waited at one time, summed so that any job's start can be told at once, even that of a later job. */
export class Survey {
  readonly #traffic = new Map<string, Traffic>();

  private constructor(
    private readonly state: State,
    private readonly atMs: number,
  ) {}

  /** `waiting` must be in the order of arrival. */
  static *of(
    state: State,
    runs: readonly RunningTask[],
    waiting: readonly PendingDemand[],
    lengths: Lengths,
  ): Work<Survey> {
    const survey = new Survey(state, state.nowMs);
    const ends: { readonly run: RunningTask; readonly endMs: number }[] = [];
    yield* forEach(runs, (run) => ends.push({ run, endMs: lengths.endOf(run, survey.atMs) }));
    const soonestFirst = yield* sorted(ends, (a, b) => order(a.endMs, b.endMs));
    for (const [at, pending] of waiting.entries()) {
      const [entry] = pending.entries;
      if (at % 64 === 0) yield;
      if (!entry || entry.isBorrower) continue;
      const traffic = survey.#trafficOf(entry) ?? survey.#addLane(entry);
      if (!traffic) continue;
      if (traffic.loads.size === 0) yield* forEach(soonestFirst, ({ run, endMs }) => traffic.addRunning(run, endMs));
      traffic.addWaiting(entry, loadOf(pending, traffic.lane, lengths));
    }
    return survey;
  }

  /** Returns undefined if no job that competes with this one waited. */
  startOf(entry: QueueEntry): number | undefined {
    const traffic = this.#trafficOf(entry);
    const [request] = entry.step.requests;
    if (!traffic || !request) return undefined;
    const size = request.resources.mostOf(traffic.lane.capacity);
    const { own, under } = loadsAhead(traffic, entry);
    let startMs = traffic.supply.startOf(size, under.get("") as Load, size * this.#placesFor(request), this.atMs);
    for (const meter of entry.account.limits) {
      const ahead = meter.user === undefined ? (under.get(meter.queue) as Load) : own;
      const turns = (meter.maxJobs ?? Infinity) - meter.runningJobs;
      const free = Math.min(size * Math.max(Math.min(meter.left.timesAllowed(request.total), turns), 0), 1);
      const supply = traffic.supplyUnder.get(meter);
      if (supply || free > 0)
        startMs = Math.max(startMs, (supply ?? new Supply()).startOf(size, ahead, free, this.atMs));
    }
    return startMs;
  }

  /** What is idle is of use only to a job that fits there. */
  #placesFor(request: PlacementRequest): number {
    const pool = this.state.pool(request.cluster);
    return fits(pool, request) ? Math.min(pool.free.timesCovered(request.resources), Number.MAX_SAFE_INTEGER) : 0;
  }

  #trafficOf({ step: { requests } }: QueueEntry): Traffic | undefined {
    const isFull = this.#traffic.size >= MOST_LANES_BY_RULES;
    return (
      this.#traffic.get(laneKeyOf(requests, true)) ??
      (isFull ? this.#traffic.get(laneKeyOf(requests, false)) : undefined)
    );
  }

  #addLane({ step: { requests } }: QueueEntry): Traffic | undefined {
    if (this.#traffic.size >= MOST_LANES) return undefined;
    const mindsRules = this.#traffic.size < MOST_LANES_BY_RULES;
    const traffic = new Traffic(laneOf(this.state, requests, mindsRules));
    this.#traffic.set(laneKeyOf(requests, mindsRules), traffic);
    return traffic;
  }
}

/** Returns what is ahead of the entry among its user's jobs, and under each queue up to the root. */
function loadsAhead({ lines, loads }: Traffic, entry: QueueEntry): { own: Load; under: Map<string, Load> } {
  const { queue, account, priority, arrival } = entry;
  const inQueue = lines.get(queue);
  const line = inQueue?.get(`${priority} ${account.meter.user}`);
  const own = line?.aheadOf(arrival) ?? new Load();
  const turn = own.cost;
  let ahead = new Load();
  ahead.add(own);
  for (const other of inQueue?.values() ?? []) {
    if (other === line || other.priority < priority) continue;
    ahead.add(other.total, other.priority > priority ? Infinity : turn);
    if (other.account === account) own.add(other.total);
  }
  const under = new Map<string, Load>();
  // A queue's own jobs compete with its children as one more child.
  for (
    let [from, level]: (QueueInfo | undefined)[] = [undefined, queue];
    level;
    [from, level] = [level, level.parent]
  ) {
    const share = ahead.cost / (from?.policy.weight ?? 1);
    ahead = new Load(ahead.size, ahead.work, ahead.endlessSize);
    const ofItsOwn = from && loads.get(level)?.own;
    if (ofItsOwn) ahead.add(ofItsOwn, share);
    for (const rival of level.children) {
      const load = rival !== from && loads.get(rival)?.all;
      if (load) ahead.add(load, share * rival.policy.weight);
    }
    under.set(level.name, ahead);
  }
  return { own, under };
}

function loadOf({ demand, tasks }: PendingDemand, { capacity }: Lane, lengths: Lengths): Load {
  // The rest of a throttled array takes nothing more from others.
  const part = Math.min((demand.parallelism ?? tasks) / tasks, 1);
  const load = new Load();
  for (const { shape, waiting } of demand.groups) {
    load.addTasks(vectorOf(shape.resources).mostOf(capacity) * waiting * part, lengths.ofWaiting(demand, shape));
  }
  return load;
}

function provide<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}
