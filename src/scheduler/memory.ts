import type { Demands } from "./demands.ts";
import { placesIn } from "./reservations/places.ts";
import type { State } from "./state.ts";
import type { PastReading, PastUsage, Place, UsageRecords, UserRuns } from "./types.ts";

/** What the scheduler knows of the past, and cannot work out from what runs and waits. Its caller stores that. */
export class Memory {
  #placesTakenAt = 0;

  constructor(
    private readonly state: State,
    private readonly demands: Demands,
  ) {}

  /** Has budgets count by the caller's records. Each budget that is set from now on is spent until its past is read. */
  useRecords(records: UsageRecords): void {
    this.state.budgets.useRecords(records);
  }

  /** Begins the reading of the past for the budgets that are new, if there are any. */
  readPast(): PastReading | undefined {
    const { budgets, nowMs, report } = this.state;
    const unread = budgets.beginReading();
    if (unread.length === 0) return undefined;
    const reading = new Set(unread);
    return {
      sinceMs: unread.reduce((least, budget) => Math.min(least, budget.sinceMs(nowMs)), nowMs),
      add: (use) => budgets.addPast(reading, use),
      finish: () => {
        budgets.finishReading(reading);
        this.demands.refreshAll((demand) => budgets.talliesOf(demand).length > 0);
        report({ type: "budgetTurned" });
      },
    };
  }

  /** Returns past usage as of now, for the caller to keep across a restart. */
  history(): PastUsage[] {
    const { queues } = this.state;
    queues.root.settle();
    return queues
      .all()
      .flatMap((queue) => queue.pastUsage())
      .filter(({ share }) => share > 0);
  }

  /** Restores past usage that was saved `ageMs` ago. */
  remember(history: readonly PastUsage[], ageMs: number): void {
    for (const { queue: name, of, user = "", share } of history) {
      const queue = this.state.queues.get(name);
      const meter = of === "user" ? queue.account(user).meter : of === "own" ? queue.own : queue.meter;
      meter.settle();
      meter.history = share * 0.5 ** (Math.max(ageMs, 0) / this.state.scale.halfLifeMs);
    }
    this.state.report({ type: "historyRestored" });
  }

  /** Returns what jobs have been promised, if that has changed since the last call, to be kept across a restart. */
  takePlaces(): ReadonlyMap<string, Place> | undefined {
    const { places } = this.state.generations;
    if (places === this.#placesTakenAt) return undefined;
    this.#placesTakenAt = places;
    return placesIn(this.state);
  }

  /** Has a job get its place back once its cluster is open. By the first pass after that, the job must be waiting. */
  keepPlace(place: Place): void {
    this.state.reservations.keep(place);
  }

  hasLearnt(): boolean {
    return this.state.running.history.hasChanged;
  }

  /** Returns the run times that have been learnt since the last call, for the caller to keep across a restart. */
  takeLearnt(): UserRuns[] {
    return this.state.running.history.takeChanged();
  }

  /** Restores what was learnt of a user. The queues must have been set. */
  relearn({ user, runs }: UserRuns): void {
    const { running, queues } = this.state;
    for (const run of runs) {
      running.history.add(user, run);
      const queue = queues.find(run.queue);
      queue?.learn(queue.account(user), run.ranMs, run.limitMs);
    }
  }
}
