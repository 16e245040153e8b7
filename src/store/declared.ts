import type { Collection } from "./collections.ts";

/** What was made for an object in a cluster. It is stored in the same commit, and kept until the object is gone. */
export interface DeclaredRecord {
  /** The object's UID. */
  readonly id: string;
  readonly cluster: string;
  readonly resource: string;
  /** How the object is named to people. */
  readonly title: string;
  readonly kind: "Job" | "Queue" | "Swarm";
  /** A job's or a swarm's id, or a queue's name. */
  readonly target: string;
  /** The object's last generation that took effect. */
  readonly generation: number;
}

export const DECLARED: Collection<DeclaredRecord> = { kind: "declared" };
