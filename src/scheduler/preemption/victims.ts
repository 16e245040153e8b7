import { type Amounts, addTo } from "../../model/resources.ts";
import type { Run, RunningJob } from "../running.ts";
import type { State } from "../state.ts";
import type { Cause, Rights } from "./rights.ts";

/** What is evicted in one piece: a task of an array, a task that an elastic gang can spare, or a whole gang. */
export interface Victim {
  readonly job: RunningJob;
  readonly runs: readonly Run[];
  readonly resources: Amounts;
  readonly kind: "leaving" | "surplus" | "task" | "gang";
  /** What it costs to evict, compared field by field. */
  readonly price: readonly number[];
  cause?: Cause;
}

/** Shrinking costs nothing that was done, so it goes before any number of other evictions. */
const WEIGHTS = { leaving: 0, surplus: 1e-6, task: 1, gang: 1 };

export function comparePrices(a: readonly number[], b: readonly number[]): number {
  for (const [at, value] of a.entries()) if (value !== b[at]) return value - (b[at] ?? 0);
  return 0;
}

/** Disruption budgets broken, tasks stopped, the highest priority among them, and the work that is lost. */
export function priceOf(victims: readonly Victim[]): number[] {
  const sum = (at: number): number => victims.reduce((total, { price }) => total + (price[at] ?? 0), 0);
  return [sum(0), sum(1), Math.max(...victims.map(({ price }) => price[2] ?? 0)), sum(3)];
}

/** The victims that one search may choose from, and those that it has chosen. */
export class Victims {
  readonly chosen: Victim[] = [];
  /** When a task that was too young will not be. */
  maturesAtMs: number | undefined;
  /** How many runs have been looked at. */
  cost = 0;
  readonly #taken = new Set<Run>();
  readonly #ofJob = new Map<RunningJob, Map<Run, Victim[]>>();

  constructor(
    private readonly state: State,
    private readonly rights: Rights,
  ) {}

  /** The ways to get these runs out of the way: surplus tasks first, then the lowest priority, then the cheapest. */
  among(runs: Iterable<Run>): Victim[] {
    const found = new Set<Victim>();
    for (const run of runs) {
      this.cost++;
      // Work that is out of reach cannot be stopped.
      if (this.#taken.has(run) || !this.state.pool(run.hold.cluster).open) continue;
      for (const victim of this.#waysFor(run)) found.add(victim);
    }
    const rank = ({ kind, price: [broken = 0, , priority = 0, lostMs = 0], runs }: Victim): number[] => [
      Number(kind !== "leaving"),
      broken,
      Number(kind !== "surplus"),
      priority,
      runs.length,
      lostMs,
    ];
    return [...found].sort((a, b) => comparePrices(rank(a), rank(b)));
  }

  /** Chooses it, if there is still a right to. Gives the runs that were not chosen before. */
  take(victim: Victim): Run[] | undefined {
    const fresh = victim.runs.filter((run) => !this.#taken.has(run));
    if (fresh.length === 0 || !this.#isAllowed(victim)) return undefined;
    if (victim.kind !== "leaving") this.rights.count(fresh, -1);
    for (const run of fresh) this.#taken.add(run);
    this.chosen.push(victim);
    this.#fresh.push(fresh);
    return fresh;
  }

  /** Takes back all choices after the first so many. */
  undo(count: number): void {
    while (this.chosen.length > count) {
      const fresh = this.#fresh.pop() ?? [];
      if (this.chosen.pop()?.kind !== "leaving") this.rights.count(fresh, 1);
      for (const run of fresh) this.#taken.delete(run);
    }
  }

  readonly #fresh: Run[][] = [];

  #isAllowed(victim: Victim): boolean {
    const { job, runs, resources, kind } = victim;
    if (kind === "leaving") return true;
    if (kind === "surplus" && this.#spareOf(job, runs[0] as Run) < 1) return false;
    victim.cause = this.rights.causeFor(job, resources, kind === "surplus");
    if (!victim.cause) return false;
    const maturesAtMs = (runs[0]?.startedMs ?? 0) + (job.account.queue.policy.minRuntimeMs ?? 0);
    if (maturesAtMs <= this.state.nowMs) return true;
    this.maturesAtMs = Math.min(this.maturesAtMs ?? maturesAtMs, maturesAtMs);
    return false;
  }

  #spareOf({ runs, terms }: RunningJob, { hold: { group } }: Run): number {
    const staying = [...runs].filter((run) => run.hold.group === group && !run.isLeaving && !this.#taken.has(run));
    return staying.length - (terms.minimums?.[group] ?? 0);
  }

  #waysFor(run: Run): Victim[] {
    const { job } = run;
    if (run.isLeaving) return [this.#victim("leaving", [run])];
    if (
      !this.rights.causeFor(job, run.hold.shape.resources, job.terms.isElastic ?? false) &&
      (!job.terms.minimums || job.terms.minimums.length < 2)
    )
      return [];
    if (!job.terms.minimums) return [this.#victim("task", [run])];
    let ways = this.#ofJob.get(job);
    if (!ways) {
      const staying = [...job.runs].filter(({ isLeaving }) => !isLeaving);
      const whole = this.#victim("gang", staying);
      const seen: number[] = [];
      // Only the last to come are spare, since the lowest ranks hold the gang together.
      const waysOf = (each: Run): Victim[] => {
        const { group } = each.hold;
        seen[group] = (seen[group] ?? 0) + 1;
        const isSpare = job.terms.isElastic && seen[group] > (job.terms.minimums?.[group] ?? 0);
        return isSpare ? [this.#victim("surplus", [each]), whole] : [whole];
      };
      ways = new Map(staying.map((each) => [each, waysOf(each)]));
      this.#ofJob.set(job, ways);
    }
    return ways.get(run) ?? [];
  }

  #victim(kind: Victim["kind"], runs: readonly Run[]): Victim {
    const { nowMs, options } = this.state;
    const { job } = runs[0] as Run;
    const resources = new Map<string, bigint>();
    for (const { hold } of runs) addTo(resources, hold.shape.resources);
    const weight = WEIGHTS[kind];
    const broken = weight > 0 ? runs.filter(({ hold }) => options.isShielded?.(hold)).length : 0;
    const lostMs = weight * runs.reduce((sum, { startedMs }) => sum + nowMs - startedMs, 0);
    return {
      job,
      runs,
      resources,
      kind,
      price: [broken, weight * runs.length, weight > 0 ? job.terms.priority : -(2 ** 53), lostMs],
    };
  }
}
