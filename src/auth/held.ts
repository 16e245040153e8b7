import type { Unconfirmed } from "../model/schemas/unconfirmed.ts";
import type { Actor } from "./actor.ts";

/** Something that a restore holds, and the way to release it. */
export interface Held extends Unconfirmed {
  /** Throws if it cannot be released yet. */
  readonly check?: () => void;
  readonly release: (by: Actor) => void;
}
