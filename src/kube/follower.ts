import type { KubeClient } from "./client.ts";
import { hasStatus, type KubeError } from "./errors.ts";
import { type Health, Informer, type InformerOptions } from "./informer.ts";
import type { Kind } from "./objects/kinds.ts";
import type { ExactRef, KubeObject, Ref } from "./objects/meta.ts";

/**
 * An object that the cache lacks is known not to exist only in the states `synced` and `absent`. While `failing`, as
 * when a permission is missing, the cache holds what was last seen.
 */
export type FollowerState = "unknown" | "absent" | "syncing" | "synced" | "failing";

export interface FollowOptions<T extends KubeObject, View>
  extends Omit<InformerOptions<T, View>, "project" | "healthChanged" | "logger"> {
  /** Picks what to keep of an object, given the version that it was read in. */
  readonly project: (object: T, kind: Kind<T>) => View;
  /** Called after the handlers have seen the objects that the change of state added or removed. */
  readonly stateChanged?: (state: FollowerState) => void;
}

export interface FollowerContext {
  readonly client: KubeClient;
  readonly logger: InformerOptions<KubeObject, unknown>["logger"];
  /** Runs discovery again, because the kind may no longer be served. */
  readonly rediscover: () => void;
}

interface CacheEntry<View> {
  readonly ref: ExactRef;
  readonly view: View;
}

/** A cache of the objects of a kind that may come, go or change its API version. `ServedKinds.follow` makes one. */
export class Follower<T extends KubeObject, View> {
  /** The cache outlives each informer, so that a change of API version is not taken for a deletion. */
  readonly #entries = new Map<string, CacheEntry<View>>();
  readonly #waiters: (() => void)[] = [];
  #informer: Informer<T, CacheEntry<View>> | undefined;
  #kind: Kind<T> | undefined;
  #state: FollowerState = "unknown";
  #fault: KubeError | undefined;
  #isStopped = false;

  constructor(
    private readonly context: FollowerContext,
    /** The kind in each acceptable API version, best first. */
    readonly versions: readonly Kind<T>[],
    private readonly options: FollowOptions<T, View>,
  ) {}

  /** The kind in the API version that the cluster serves, which writes must use. */
  get kind(): Kind<T> | undefined {
    return this.#kind;
  }

  get state(): FollowerState {
    return this.#state;
  }

  /** The error that put the follower in the state `failing`. */
  get fault(): KubeError | undefined {
    return this.#fault;
  }

  /** A follower that works needs no discovery, since its own watch tells it when its kind is removed. */
  get needsDiscovery(): boolean {
    return !this.#isStopped && (this.#kind === undefined || hasStatus(this.#fault, 403, 404));
  }

  /** Returns the cached object. If the ref has a UID, the object's must match. */
  get(ref: Ref): View | undefined {
    const entry = this.#entries.get(keyOf(ref));
    return ref.uid === undefined || ref.uid === entry?.ref.uid ? entry?.view : undefined;
  }

  *values(): Generator<View, void> {
    for (const { view } of this.#entries.values()) yield view;
  }

  /** Resolves once the follower is synced, absent, failing or stopped. It never rejects. */
  settled(): Promise<void> {
    return this.#isSettled ? Promise.resolve() : new Promise((resolve) => this.#waiters.push(resolve));
  }

  /** No handler runs after this call. */
  stop(): void {
    this.#isStopped = true;
    void this.#informer?.stop();
    this.#wake();
  }

  /** Switches to the API version that discovery found to be served, or to none. */
  discovered(kind: Kind<T> | undefined): void {
    if (this.#isStopped || (kind !== undefined && kind === this.#kind)) return;
    void this.#informer?.stop();
    this.#kind = kind;
    this.#informer = kind && this.#inform(kind);
    if (!kind) this.#dropUnlisted();
    this.#enter(kind ? "syncing" : "absent");
  }

  /** Notes that discovery failed. A follower that already knows its state keeps it. */
  discoveryFailed(cause: KubeError): void {
    if (this.#state === "unknown") this.#enter("failing", cause);
  }

  get #isSettled(): boolean {
    return this.#isStopped || (this.#state !== "unknown" && this.#state !== "syncing");
  }

  #inform(kind: Kind<T>): Informer<T, CacheEntry<View>> {
    const { client, logger } = this.context;
    return new Informer<T, CacheEntry<View>>(client, kind, {
      ...this.options,
      logger,
      project: (object) => {
        const { name, namespace, uid } = object.metadata;
        return { ref: { name, namespace, uid }, view: this.options.project(object, kind) };
      },
      created: (entry) => this.#put(entry),
      updated: (entry) => this.#put(entry),
      deleted: (entry) => this.#remove(entry),
      healthChanged: (health) => this.#healthChanged(health),
    });
  }

  #healthChanged(health: Health): void {
    if (health.state === "unreachable") {
      this.#enter("failing", health.cause);
      if (health.cause.status === 404) this.context.rediscover();
    } else if (health.state === "reachable") {
      this.#dropUnlisted();
      this.#enter("synced");
    }
  }

  #put(entry: CacheEntry<View>): void {
    const key = keyOf(entry.ref);
    const before = this.#entries.get(key);
    const isSame = before?.ref.uid === entry.ref.uid;
    if (before && !isSame) this.#remove(before);
    this.#entries.set(key, entry);
    const { created, updated } = this.options;
    this.#notify(() => (isSame ? updated?.(entry.view, before.view) : created?.(entry.view)));
  }

  #remove({ ref, view }: CacheEntry<View>): void {
    this.#entries.delete(keyOf(ref));
    this.#notify(() => this.options.deleted?.(view));
  }

  #dropUnlisted(): void {
    for (const entry of this.#entries.values()) if (!this.#informer?.get(entry.ref)) this.#remove(entry);
  }

  #enter(state: FollowerState, fault?: KubeError): void {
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
