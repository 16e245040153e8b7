import type { TaskObservation } from "../protocol.ts";

/** A commit costs the server about as much for many tasks as for one. */
const HOLD_MS = 50;

export type Watcher = (reports: readonly TaskObservation[]) => void;

/** Tells the watchers of tasks' starts and ends, in order. */
export class Reports {
  readonly watchers = new Set<Watcher>();
  #held: TaskObservation[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly beforeSending: () => void) {}

  send(report: TaskObservation): void {
    this.#held.push(report);
    this.flush();
  }

  /** For news that leaves the server nothing to decide. It may wait a moment, to be sent together with more. */
  sendSoon(...reports: TaskObservation[]): void {
    this.#held.push(...reports);
    this.#timer ??= setTimeout(() => this.flush(), HOLD_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#held.length === 0) return;
    const reports = this.#held;
    this.#held = [];
    this.beforeSending();
    for (const watcher of this.watchers) watcher(reports);
  }
}
