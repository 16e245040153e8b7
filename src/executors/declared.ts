// What an executor adds to the contract when its cluster holds objects that declare work and queues. It is not exported
// to users' programs.
import type { Job, ValidJob } from "../model/schemas/job.ts";
import type { Queue, ValidQueue } from "../model/schemas/queue.ts";
import type { Swarm, ValidSwarm } from "../model/schemas/swarm.ts";

export interface DeclaringExecutor {
  /**
   * Starts following the cluster's objects. It is called at most once, after `watch` has resolved. No listener runs
   * before it returns.
   */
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
  /** Returns undefined for an object that is gone or is being deleted. */
  get(id: string): DeclaredObject | undefined;
  find(name: ObjectName): DeclaredObject | undefined;
  /** Whether an object of this resource that `get` does not give is known not to exist. */
  isListed(resource: string): boolean;
  /** Shows on an object what has become of it. The write may be late, and yields to binds. */
  show(id: string, standing: DeclaredStatus): void;
}

export interface ObjectName {
  /** The resource as kubectl takes it, such as `queues.muster.dev`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name: string;
}

export type DeclaredManifest = ValidJob | ValidQueue | ValidSwarm;
export type DeclaredKind = DeclaredManifest["kind"];
export type DeclaredView = Job | Queue | Swarm;

export interface DeclarationRefusal {
  readonly reason: string;
  readonly message: string;
}

export interface DeclaredObject extends ObjectName {
  /** The object's UID. */
  readonly id: string;
  /** The kind of Muster object that this one declares. */
  readonly kind: DeclaredKind;
  /** The generation rises with each edit. */
  readonly generation: number;
  /**
   * True if the object's status names a job that was made for it. No job is then made again, whatever has become of the
   * first.
   */
  readonly wasMade: boolean;
  /** An object with neither a manifest nor a refusal declares nothing: it has ended, or is not this installation's. */
  readonly manifest?: DeclaredManifest;
  /** The ancestor queues whose weights the object gives, though it does not declare them. */
  readonly parents?: readonly ValidQueue[];
  readonly refusal?: DeclarationRefusal;
}

export interface DeclaredStatus {
  /** True if nothing had been made of the object when this status was worked out. */
  readonly isUnmade?: boolean;
  /** The generation of the object that this status describes. */
  readonly generation: number;
  /** Why the object, as it is now written, is not in effect. */
  readonly refusal?: DeclarationRefusal;
  /** The job, queue or swarm that was made for the object, if it still exists. */
  readonly view?: DeclaredView;
}
