import type { KubeClient } from "./client.ts";
import { hasStatus, type KubeError } from "./errors.ts";
import { type Health, Informer, type InformerOptions } from "./informer.ts";
import type { Kind } from "./objects/kinds.ts";
import type { ExactRef, KubeObject, Ref } from "./objects/meta.ts";

/**
 * Only when `synced` or `absent` is an object that is not in the copy known not to exist. While `failing`, as for want
 * of a permission, the copy holds what was last seen.
 */
export type Following = "unknown" | "absent" | "syncing" | "synced" | "failing";

export interface FollowOptions<T extends KubeObject, View>
  extends Omit<InformerOptions<T, View>, "project" | "healthChanged" | "logger"> {
  /** Picks what to keep of an object, given the version that it was read in. */
  readonly project: (object: T, kind: Kind<T>) => View;
  /** Called after the handlers have seen whatever the change brought or took away. */
  readonly stateChanged?: (state: Following) => void;
}

export interface FollowerContext {
  readonly client: KubeClient;
  readonly logger: InformerOptions<KubeObject, unknown>["logger"];
  /** Asks for another look at what is served. */
  readonly doubt: () => void;
}

interface Held<View> {
  readonly ref: ExactRef;
  readonly view: View;
}

/** A copy of the objects of a kind that may come, go or change its version. `ServedKinds.follow` makes one. */
export class Follower<T extends KubeObject, View> {
  /** It outlives each informer, so that a change of version is not taken for a deletion. */
  readonly #held = new Map<string, Held<View>>();
  readonly #waiters: (() => void)[] = [];
  #informer: Informer<T, Held<View>> | undefined;
  #kind: Kind<T> | undefined;
  #state: Following = "unknown";
  #fault: KubeError | undefined;
  #isStopped = false;

  constructor(
    private readonly context: FollowerContext,
    /** The same kind in each version that will do, best first. */
    readonly versions: readonly Kind<T>[],
    private readonly options: FollowOptions<T, View>,
  ) {}

  /** The version that is served, to write with. */
  get kind(): Kind<T> | undefined {
    return this.#kind;
  }

  get state(): Following {
    return this.#state;
  }

  /** Why it is `failing`. */
  get fault(): KubeError | undefined {
    return this.#fault;
  }

  /** Whether discovery has anything to tell it. One that works learns of its kind's end from its own watch. */
  get isInDoubt(): boolean {
    return !this.#isStopped && (this.#kind === undefined || hasStatus(this.#fault, 403, 404));
  }

  /** If the ref has a UID, it must match. */
  get(ref: Ref): View | undefined {
    const held = this.#held.get(keyOf(ref));
    return ref.uid === undefined || ref.uid === held?.ref.uid ? held?.view : undefined;
  }

  *values(): Generator<View, void> {
    for (const { view } of this.#held.values()) yield view;
  }

  /** Resolves once it is synced, absent, failing or stopped. It never rejects. */
  settled(): Promise<void> {
    return this.#isSettled ? Promise.resolve() : new Promise((resolve) => this.#waiters.push(resolve));
  }

  /** No handler runs after this call. */
  stop(): void {
    this.#isStopped = true;
    void this.#informer?.stop();
    this.#wake();
  }

  /** Discovery's word on which version is served, if any. */
  discovered(kind: Kind<T> | undefined): void {
    if (this.#isStopped || (kind !== undefined && kind === this.#kind)) return;
    void this.#informer?.stop();
    this.#kind = kind;
    this.#informer = kind && this.#inform(kind);
    if (!kind) this.#dropUnlisted();
    this.#enter(kind ? "syncing" : "absent");
  }

  /** Discovery gave no answer, so what was known stands. */
  undiscovered(cause: KubeError): void {
    if (this.#state === "unknown") this.#enter("failing", cause);
  }

  get #isSettled(): boolean {
    return this.#isStopped || (this.#state !== "unknown" && this.#state !== "syncing");
  }

  #inform(kind: Kind<T>): Informer<T, Held<View>> {
    const { client, logger } = this.context;
    return new Informer<T, Held<View>>(client, kind, {
      ...this.options,
      logger,
      project: (object) => {
        const { name, namespace, uid } = object.metadata;
        return { ref: { name, namespace, uid }, view: this.options.project(object, kind) };
      },
      created: (held) => this.#put(held),
      updated: (held) => this.#put(held),
      deleted: (held) => this.#remove(held),
      healthChanged: (health) => this.#healthChanged(health),
    });
  }

  #healthChanged(health: Health): void {
    if (health.state === "unreachable") {
      this.#enter("failing", health.cause);
      if (health.cause.status === 404) this.context.doubt();
    } else if (health.state === "reachable") {
      this.#dropUnlisted();
      this.#enter("synced");
    }
  }

  #put(held: Held<View>): void {
    const key = keyOf(held.ref);
    const before = this.#held.get(key);
    const isSame = before?.ref.uid === held.ref.uid;
    if (before && !isSame) this.#remove(before);
    this.#held.set(key, held);
    const { created, updated } = this.options;
    this.#notify(() => (isSame ? updated?.(held.view, before.view) : created?.(held.view)));
  }

  #remove({ ref, view }: Held<View>): void {
    this.#held.delete(keyOf(ref));
    this.#notify(() => this.options.deleted?.(view));
  }

  #dropUnlisted(): void {
    for (const held of this.#held.values()) if (!this.#informer?.get(held.ref)) this.#remove(held);
  }

  #enter(state: Following, fault?: KubeError): void {
    if (state === this.#state && !fault) return;
    this.#state = state;
    this.#fault = fault;
    // A kind that is removed is not found for a moment, before it is known to be absent.
    if (fault && fault.status !== 404 && !this.#isStopped) {
      const [wanted] = this.versions;
      this.context.logger.warn({ kind: wanted?.kind, error: fault.message }, "cannot follow a kind of object");
    }
    this.#notify(() => this.options.stateChanged?.(state));
    if (this.#isSettled) this.#wake();
  }

  #wake(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }

  #notify(handler: () => void): void {
    if (this.#isStopped) return;
    try {
      handler();
    } catch (error) {
      this.context.logger.error({ kind: this.versions[0]?.kind, err: error }, "a follower's handler failed");
    }
  }
}

function keyOf({ namespace = "", name }: Ref): string {
  return `${namespace}/${name}`;
}
