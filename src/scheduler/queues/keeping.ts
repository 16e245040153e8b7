// A queue may keep part of its min from being lent. While that part is idle, it counts as used for all other queues.
import type { Amounts } from "../../model/resources.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Meter } from "./meter.ts";

/** Says what a meter has in use, now or after some planned change. */
export type Usage = (meter: Meter) => Vector;

interface Idle {
  /** What the queue keeps and does not use, beyond what those under it keep. */
  readonly own: Vector;
  /** That, and what all queues under it keep idle. */
  readonly all: Vector;
}

const NOW: Usage = ({ used }) => used;
const NONE = new Vector();

/** What one queue, and those under it, keep. */
export class Keeping {
  #keep: Vector | undefined;
  /** The children that keep something, or are above a queue that does. */
  readonly #keepers = new Set<Keeping>();
  #idleNow: Idle | undefined;

  constructor(
    private readonly meter: Meter,
    private readonly parent: Keeping | undefined,
  ) {}

  get keepsAny(): boolean {
    return this.#keep !== undefined || this.#keepers.size > 0;
  }

  set(keep: Amounts | undefined): void {
    this.#keep = keep && vectorOf(keep);
    for (let each: Keeping = this; each.parent; each = each.parent) {
      each.parent.#keepers[each.keepsAny ? "add" : "delete"](each);
      each.parent.meter.hasKeepers = each.parent.#keepers.size > 0;
    }
    this.noteUsage();
  }

  /** The usage of this queue, and so of all above it, has changed. */
  noteUsage(): void {
    for (let each: Keeping | undefined = this; each; each = each.parent) each.#idleNow = undefined;
  }

  /** Returns how much of a limit's max is kept idle from a request of this queue. Only a queue's own max has any. */
  keptFrom(limit: Meter, total: Vector, usage = NOW): Vector | undefined {
    if (!limit.hasKeepers) return undefined;
    let top: Keeping | undefined = this;
    while (top && top.meter !== limit) top = top.parent;
    if (!top) return undefined;
    const ours = this.idleBelow((each) => each === top, usage);
    const others = top.#idleUnder(usage).add(ours, -1);
    // A request within its own keep goes ahead even where the queues keep more between them than there is.
    const beyond = total.minus(ours).trim();
    return others.only(beyond);
  }

  /** Sums what this queue and those above it keep idle, up to and without the first that `isTop` accepts. */
  idleBelow(isTop: (keeping: Keeping) => boolean, usage = NOW): Vector {
    const sum = new Vector();
    for (let each: Keeping | undefined = this; each && !isTop(each); each = each.parent) {
      if (each.#keep) sum.add(each.#idle(usage).own);
    }
    return sum;
  }

  isAtOrAbove(other: Keeping | undefined): boolean {
    return other !== undefined && (other === this || this.isAtOrAbove(other.parent));
  }

  #idle(usage: Usage): Idle {
    if (usage === NOW && this.#idleNow) return this.#idleNow;
    const under = this.#idleUnder(usage);
    const own = this.#keep?.minus(usage(this.meter)).adjust(under, -1).trim() ?? NONE;
    const idle = { own, all: under.add(own) };
    if (usage === NOW) this.#idleNow = idle;
    return idle;
  }

  #idleUnder(usage: Usage): Vector {
    const sum = new Vector();
    for (const child of this.#keepers) sum.add(child.#idle(usage).all);
    return sum;
  }
}

type Keeper = { readonly keeping: Keeping };

/** Returns the part of a request that would not come out of what its queue keeps idle from the rival queue. */
export function beyondOwnKeep({ keeping }: Keeper, rival: Keeper, total: Vector): Vector {
  return total.minus(keeping.idleBelow((each) => each.isAtOrAbove(rival.keeping))).trim();
}
