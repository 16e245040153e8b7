import type { Clock } from "../../../src/runtime/clock.ts";
import type { Chance } from "./chance.ts";
import type { Situation } from "./coverage.ts";

/** What was asked for under one name. A retry has the name of the job that it continues. */
export interface Work {
  readonly name: string;
  readonly kind: "job" | "bare gang" | "object" | "submitted object" | "declared job" | "declared swarm";
  readonly queue: string;
  readonly createdAtMs: number;
  /** How many pods must run together or not at all. Of a gang that was resized, this is the smallest size asked for. */
  gang?: number;
  /** The only cluster that may run it. */
  readonly cluster?: string;
}

/** What the simulated parties of one trial share. Nothing in it comes from Muster. */
export class Scene {
  readonly work = new Map<string, Work>();
  /** The highest `max` in CPUs that each queue has had. Lowering one evicts nothing. */
  readonly queueLimits = new Map<string, number>();
  readonly situations = new Set<Situation>();
  #ids = 0;
  #violation: unknown;

  constructor(
    readonly clock: Clock,
    readonly chance: Chance,
  ) {}

  newId(prefix: string): string {
    return `${prefix}${++this.#ids}`;
  }

  addWork(prefix: string, fields: Omit<Work, "name" | "createdAtMs">): Work {
    const work = { name: this.newId(prefix), createdAtMs: this.clock.now(), ...fields };
    this.work.set(work.name, work);
    return work;
  }

  note(situation: Situation): void {
    this.situations.add(situation);
  }

  /** Keeps an error for `throwViolation`. Thrown inside one of Muster's requests, it would only cause a retry. */
  readonly fail = (error: unknown): void => {
    this.#violation ??= error;
  };

  throwViolation(): void {
    if (this.#violation) throw this.#violation;
  }
}
