// Rough estimates, for a backlog that is too long to play, and for jobs that came after the last projection.

import { forEachInSteps, type Steps, sortInSteps } from "../../runtime/steps.ts";
import type { AccountBacklog } from "../backlog/account-backlog.ts";
import { compareEntries, type QueueEntry } from "../backlog/equivalence-class.ts";
import type { PendingDemand } from "../demands.ts";
import type { Internals } from "../explain/openings.ts";
import { fits } from "../placement/place.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { RunningTask } from "../running/run.ts";
import type { State } from "../state.ts";
import { order } from "../structures/sorted.ts";
import { vectorOf } from "../structures/vector.ts";
import { type Lane, laneKeyOf, laneOf } from "./lanes.ts";
import type { Lengths } from "./lengths.ts";
import type { Waiting } from "./rivals.ts";
import { Load, Supply } from "./supply.ts";
import { Traffic } from "./traffic.ts";

/** Each lane costs a look at every node and task. Past so many, rules no longer tell lanes apart. */
const MOST_LANES_BY_RULES = 32;
const MOST_LANES = 64;
const JOBS_BETWEEN_PAUSES = 64;

interface End {
  readonly run: RunningTask;
  readonly endMs: number;
}

/** What ran and waited at one time, summed so that any job's start can be told at once. */
export class Survey {
  /** For each lane, its traffic with each kind of lengths. */
  readonly #traffic = new Map<string, Map<Lengths, Traffic>>();

  private constructor(
    private readonly state: State,
    private readonly atMs: number,
  ) {}

  /** Each user's jobs in a queue are read at one moment, which is enough for sums. */
  static *of({ state, demands }: Internals, kinds: readonly Lengths[]): Steps<Survey> {
    const { backlog, queues, reservations, running, nowMs } = state;
    const survey = new Survey(state, nowMs);
    const runs = [...running.runs.values()];
    const ends = new Map<Lengths, End[]>();
    for (const lengths of kinds) {
      const unsorted: End[] = [];
      yield* forEachInSteps(runs, (run) => unsorted.push({ run, endMs: lengths.endOf(run, nowMs) }));
      ends.set(lengths, yield* sortInSteps(unsorted, (a, b) => order(a.endMs, b.endMs)));
    }
    const reserved = new Map<AccountBacklog, QueueEntry[]>();
    for (const entry of reservations.byEntry.keys()) {
      const ofAccount = backlog.ofAccount(entry.account);
      reserved.get(ofAccount)?.push(entry) ?? reserved.set(ofAccount, [entry]);
    }
    const accounts = new Set([...queues.all().flatMap((queue) => [...backlog.of(queue).accounts]), ...reserved.keys()]);
    let count = 0;
    for (const ofAccount of accounts) {
      const entries = ofAccount.entries().concat(reserved.get(ofAccount)?.filter(({ isReserved }) => isReserved) ?? []);
      for (const entry of yield* sortInSteps(entries, compareEntries)) {
        if (++count % JOBS_BETWEEN_PAUSES === 0) yield;
        const pending = demands.waiting.get(entry.terms.job);
        if (pending?.entries[0] !== entry || entry.isBorrower) continue;
        for (const [lengths, traffic] of survey.#trafficOf(entry) ?? (yield* survey.#addLane(entry, ends))) {
          traffic.addWaiting(entry, waitingOf(pending, traffic.lane, lengths));
        }
      }
    }
    return survey;
  }

  /** Returns undefined if no job that competes with this one waited, or if the lengths are not the survey's. */
  startOf(entry: QueueEntry, lengths: Lengths): number | undefined {
    const traffic = this.#trafficOf(entry)?.get(lengths);
    const [request] = entry.step.requests;
    if (!traffic || !request) return undefined;
    const size = request.resources.mostOf(traffic.lane.capacity);
    const { own, under } = traffic.aheadOf(entry);
    let startMs = traffic.supply.startOf(size, under.get("") as Load, size * this.#placesFor(request), this.atMs);
    for (const meter of entry.account.limits) {
      const ahead = (meter.user === undefined && under.get(meter.queue)) || own;
      const places = Math.min(meter.left.timesAllowed(request.total), (meter.maxJobs ?? Infinity) - meter.runningJobs);
      const supply = traffic.supplyUnder.get(meter);
      // Where the limit is far off, or is taken up by work in other lanes, this lane has nothing to say of it.
      if (places > 0 ? size * places >= 1 : !supply) continue;
      startMs = Math.max(startMs, (supply ?? new Supply()).startOf(size, ahead, size * Math.max(places, 0), this.atMs));
    }
    return startMs;
  }

  /** What is idle is of use only to a job that fits there. */
  #placesFor(request: PlacementRequest): number {
    const pool = this.state.pool(request.cluster);
    return fits(pool, request) ? Math.min(pool.free.timesCovered(request.resources), Number.MAX_SAFE_INTEGER) : 0;
  }

  #trafficOf({ step: { requests } }: QueueEntry): ReadonlyMap<Lengths, Traffic> | undefined {
    const found = this.#traffic.get(laneKeyOf(requests, true));
    return found || this.#traffic.size < MOST_LANES_BY_RULES ? found : this.#traffic.get(laneKeyOf(requests, false));
  }

  *#addLane({ step: { requests } }: QueueEntry, ends: ReadonlyMap<Lengths, End[]>): Steps<Map<Lengths, Traffic>> {
    const byLengths = new Map<Lengths, Traffic>();
    if (this.#traffic.size >= MOST_LANES) return byLengths;
    const mindsRules = this.#traffic.size < MOST_LANES_BY_RULES;
    const lane = laneOf(this.state, requests, mindsRules);
    this.#traffic.set(laneKeyOf(requests, mindsRules), byLengths);
    for (const [lengths, soonestFirst] of ends) {
      const traffic = new Traffic(lane, this.state.scale.capacity);
      byLengths.set(lengths, traffic);
      yield* forEachInSteps(soonestFirst, ({ run, endMs }) => traffic.addRunning(run, endMs));
    }
    return byLengths;
  }
}

function waitingOf({ demand, tasks }: PendingDemand, { capacity }: Lane, lengths: Lengths): Waiting {
  // The rest of a throttled array takes nothing more from others.
  const part = Math.min((demand.parallelism ?? tasks) / tasks, 1);
  const load = new Load();
  for (const { shape, waiting } of demand.groups) {
    load.addTasks(vectorOf(shape.resources).mostOf(capacity) * waiting * part, lengths.ofWaiting(demand, shape));
  }
  return { load, steps: demand.groups.some(({ together }) => together > 0) ? 1 : tasks * part };
}
