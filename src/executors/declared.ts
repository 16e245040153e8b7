// What an executor adds to the contract when its cluster holds objects that declare work and queues. It is not exported
// to users' programs.
import type { Job, ValidJob } from "../model/schemas/job.ts";
import type { Queue, ValidQueue } from "../model/schemas/queue.ts";
import type { Swarm, ValidSwarm } from "../model/schemas/swarm.ts";

export interface DeclaringExecutor {
  /** Called at most once, after `watch` has resolved. No listener runs before it returns. */
  followDeclared(listener: DeclaredListener): DeclaredSource;
}

export interface DeclaredListener {
  /** The object has come, changed or gone. */
  changed(id: string): void;
  /** `isListed` may have become true of some resource. */
  listed(): void;
}

/** The objects of one cluster, until the executor is closed. */
export interface DeclaredSource {
  /** Undefined for one that is being deleted, too. */
  get(id: string): DeclaredObject | undefined;
  find(name: ObjectName): DeclaredObject | undefined;
  /** Whether an object of this resource that `get` does not give is known not to exist. */
  isListed(resource: string): boolean;
  /** Shows on an object what has become of it. It may be late, and yields to binds. */
  show(id: string, standing: Standing): void;
}

export interface ObjectName {
  /** As kubectl takes it, such as `queues.muster.dev`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name: string;
}

export type DeclaredManifest = ValidJob | ValidQueue | ValidSwarm;
export type DeclaredKind = DeclaredManifest["kind"];
export type DeclaredView = Job | Queue | Swarm;

export interface Refusal {
  readonly reason: string;
  readonly message: string;
}

export interface DeclaredObject extends ObjectName {
  /** Its UID. */
  readonly id: string;
  /** What it becomes. */
  readonly kind: DeclaredKind;
  /** Rises with each edit. */
  readonly generation: number;
  /** Its status names a job that was made for it, so none is made again, whatever has become of that. */
  readonly wasMade: boolean;
  /** With neither this nor a refusal it asks for nothing: it has ended, or is not this installation's. */
  readonly manifest?: DeclaredManifest;
  /** The queues above its own whose weights it tells of, though it does not declare them. */
  readonly parents?: readonly ValidQueue[];
  readonly refusal?: Refusal;
}

export interface Standing {
  /** Nothing had been made of the object when this was worked out. */
  readonly isUnmade?: boolean;
  /** Of the object that this answers. */
  readonly generation: number;
  /** Why the object, as it is now written, is not in effect. */
  readonly refusal?: Refusal;
  /** What was made for it, if that still exists. */
  readonly view?: DeclaredView;
}
