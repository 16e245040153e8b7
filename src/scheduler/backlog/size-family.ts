import type { Obstacle } from "./obstacle.ts";

/** With up to this many members, trying each costs too little to be worth avoiding. */
const FEW = 64;
/** Sizes that are larger in one way and smaller in another say nothing of each other, so only the latest are kept. */
const MOST_REFUSALS = 256;

/** A request's size, and what is known of whether it fits. */
export interface Sized extends Obstacle {
  /** In a family, the numbers at one position count the same thing. */
  readonly size: readonly number[];
  /** Larger requests may have been passed over for this one's refusal. */
  standsForLarger: boolean;
}

/**
 * The waiting requests that differ only in how many tasks they have and how much each needs. While one does not fit,
 * no larger one does. So a few tries settle a backlog in which every job has a size of its own.
 */
export class SizeFamily {
  members = 0;
  #refused: Sized[] = [];

  constructor(readonly key: string) {}

  get isLarge(): boolean {
    return this.members > FEW;
  }

  noteRefused(member: Sized): void {
    if (!this.isLarge) return;
    member.standsForLarger = true;
    const standing = this.#refused.filter((each) => each !== member && each.refuses(Number.POSITIVE_INFINITY));
    this.#refused = [member, ...standing.slice(0, MOST_REFUSALS - 1)];
  }

  /** Returns a member that is no larger than this one, and does not fit with that time limit. */
  refusedBelow({ size }: Sized, limitMs: number): Sized | undefined {
    const refused = this.#refused;
    for (let at = 0; at < refused.length; at++) {
      const other = refused[at] as Sized;
      if (!other.refuses(limitMs) || !isAtMost(other.size, size)) continue;
      // The refusals that settle the most drift to the front.
      refused[at] = refused[at >> 1] as Sized;
      refused[at >> 1] = other;
      return other;
    }
    return undefined;
  }
}

export function isAtMost(size: readonly number[], other: readonly number[]): boolean {
  for (let at = 0; at < size.length; at++) if ((size[at] as number) > (other[at] as number)) return false;
  return true;
}
