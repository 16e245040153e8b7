import type { Needs } from "../../model/needs.ts";
import type { Scheduler } from "../../scheduler/scheduler.ts";
import type { World } from "../world.ts";

/** The pods of one cluster that take room and are none of Muster's business. */
export class Occupants {
  readonly #known = new Map<string, ReturnType<Scheduler["occupy"]>>();

  constructor(
    private readonly world: World,
    private readonly cluster: string,
  ) {}

  set(id: string, node: string, shape: Needs): void {
    this.remove(id);
    this.#known.set(id, this.world.scheduler.occupy({ cluster: this.cluster, node, shape }));
    this.world.ledger.wake();
  }

  remove(id: string): void {
    const occupant = this.#known.get(id);
    if (!occupant) return;
    this.#known.delete(id);
    this.world.scheduler.vacate(occupant);
    this.world.ledger.wake();
  }

  clear(): void {
    for (const id of this.#known.keys()) this.remove(id);
  }
}
