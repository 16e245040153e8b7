import { type Backoff, backoffMs } from "../runtime/backoff.ts";
import { type Cancel, type Clock, sleep, systemClock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import { Slice } from "../runtime/slices.ts";
import type { KubeClient, Selection } from "./client.ts";
import { KubeError, localError, messageOf } from "./errors.ts";
import type { Kind } from "./objects/kinds.ts";
import type { KubeObject, Ref } from "./objects/meta.ts";

/** Reachable means that changes are being followed. Otherwise the cache holds what was last seen. */
export type Health =
  { readonly state: "connecting" | "reachable" } | { readonly state: "unreachable"; readonly cause: KubeError };

export interface InformerOptions<T extends KubeObject, View> extends Selection {
  /** Picks what to keep of an object. If it throws, that version of the object is logged and skipped. */
  readonly project: (object: T) => View;
  readonly created?: (view: View) => void;
  readonly updated?: (view: View, before: View) => void;
  /** Receives the object's final state, or the last one seen if it was deleted while the watch was down. */
  readonly deleted?: (view: View) => void;
  /** Called when the state of health or its cause changes. */
  readonly healthChanged?: (health: Health) => void;
  readonly logger: Pick<Logger, "warn" | "error">;
  readonly pageSize?: number;
  /**
   * Lets the handlers see the first list as it comes, so that a long one does not hold the event loop. It suits only
   * a caller that acts on nothing until `synced`.
   */
  readonly isIncremental?: boolean;
  /** A watch that is silent for this long is replaced. Default 90 s. */
  readonly idleMs?: number;
  readonly backoff?: Backoff;
  readonly clock?: Clock;
}

interface Entry<View> {
  readonly uid: string;
  readonly version: string;
  readonly view: View;
}

const BACKOFF: Backoff = { firstMs: 250, longestMs: 15_000 };
/** A watch that ends sooner than this, with no event, has failed. */
const SHORTEST_WATCH_MS = 500;

const running = new WeakMap<KubeClient, Map<Pick<Informer<KubeObject, unknown>, "health">, Kind<KubeObject>>>();

/** Returns the health of each informer that runs on the client. */
export function healthOfWatches(client: KubeClient): { kind: Kind<KubeObject>; health: Health }[] {
  return [...(running.get(client) ?? [])].map(([{ health }, kind]) => ({ kind, health }));
}

/** Keeps a cache of some objects up to date, from its creation until `stop`. Handlers run after the cache changes. */
export class Informer<T extends KubeObject, View> {
  /** Resolves once the handlers have seen the first whole list. Rejects only if the informer is stopped before. */
  readonly synced: Promise<void>;
  readonly #entries = new Map<string, Entry<View>>();
  readonly #stopping = new AbortController();
  readonly #stopped: Promise<void>;
  readonly #selection: Selection & { readonly signal: AbortSignal };
  readonly #clock: Clock;
  #health: Health = { state: "connecting" };
  /** The resource version at which to resume the watch. It is undefined when a list is needed. */
  #version: string | undefined;
  #failures = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly kind: Kind<T>,
    private readonly options: InformerOptions<T, View>,
  ) {
    const { namespace, labelSelector, fieldSelector, clock = systemClock } = options;
    this.#selection = { namespace, labelSelector, fieldSelector, signal: this.#stopping.signal };
    this.#clock = clock;
    let onListed = (): void => {};
    const listed = new Promise<void>((resolve) => {
      onListed = resolve;
    });
    running.set(client, (running.get(client) ?? new Map()).set(this, kind));
    this.#stopped = this.#run(onListed).finally(() => running.get(client)?.delete(this));
    const abandoned = this.#stopped.then(() => {
      throw localError("Cancelled", `the informer of ${kind.plural} was stopped before it had synced`);
    });
    this.synced = Promise.race([listed, abandoned]);
    // Callers need not wait for `synced`, so its rejection must not count as unhandled.
    this.synced.catch(() => {});
  }

  get health(): Health {
    return this.#health;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Returns the cached object. If the ref has a UID, the object's must match. */
  get(ref: Ref): View | undefined {
    const entry = this.#entries.get(keyOf(ref));
    return ref.uid === undefined || ref.uid === entry?.uid ? entry?.view : undefined;
  }

  *values(): Generator<View, void> {
    for (const { view } of this.#entries.values()) yield view;
  }

  /** No handler runs after this call. Closing the client stops its informers too. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#stopped;
  }

  async #run(onListed: () => void): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      try {
        const resuming = this.#version !== undefined;
        this.#version ??= await this.#list();
        onListed();
        await this.#watch(this.#version, resuming);
      } catch (error) {
        const cause = error instanceof KubeError ? error : localError("BadResponse", messageOf(error));
        if (cause.reason === "Cancelled") return;
        await sleep(this.#clock, this.#recover(cause), signal);
      }
    }
  }

  /** Takes note of a failure, and says how long to wait. */
  #recover(cause: KubeError): number {
    // A version from the future means that the cluster was restored from a backup.
    const expired = cause.status === 410 || cause.hasCause("ResourceVersionTooLarge");
    if (expired) this.#version = undefined;
    // Watches break in the ordinary course of things, so a healthy informer gets one more try.
    if (++this.#failures > 1 || this.#health.state !== "reachable") this.#setHealth({ state: "unreachable", cause });
    // The jitter keeps informers from all reconnecting at once to a server that comes back.
    return backoffMs(this.options.backoff ?? BACKOFF, this.#failures) * (1 - Math.random() / 4);
  }

  async #list(): Promise<string> {
    // Nothing changes until the list is whole. What is missing from part of one has not been deleted.
    const listed = new Map<string, Entry<View> | undefined>();
    const isIncremental = this.options.isIncremental && this.#health.state === "connecting";
    let version = "";
    for await (const page of this.client.pages(this.kind, { ...this.#selection, pageSize: this.options.pageSize })) {
      version = page.metadata.resourceVersion;
      const slice = new Slice(this.#clock);
      for (const object of page.items) {
        if (slice.isOver) await slice.next();
        const key = keyOf(object.metadata);
        if (isIncremental) this.#put(key, this.#entryOf(key, object));
        else listed.set(key, this.#entryOf(key, object));
      }
    }
    if (isIncremental) return version;
    // Deletions come first, so that the resources they free are there for the objects that replaced them.
    for (const [key, { uid }] of this.#entries) if (listed.get(key)?.uid !== uid) this.#put(key, undefined);
    for (const [key, entry] of listed) this.#put(key, entry);
    return version;
  }

  async #watch(resourceVersion: string, resuming: boolean): Promise<void> {
    const { idleMs = 90_000 } = this.options;
    let worked = false;
    let cancelWait: Cancel | undefined;
    const works = (): void => {
      worked = true;
      this.#failures = 0;
      this.#setHealth({ state: "reachable" });
    };
    const events = this.client.watch(this.kind, {
      ...this.#selection,
      resourceVersion,
      idleMs,
      // Not every kind has bookmarks. The server is asked to end the watch first, so silence is always a fault.
      timeoutSeconds: Math.max(Math.floor((idleMs * (0.5 + Math.random() / 4)) / 1000), 1),
      onOpen: () => {
        cancelWait = this.#clock.after(SHORTEST_WATCH_MS, works);
        // The server accepts a watch first, and only then says that it is too late to resume.
        if (!resuming) this.#setHealth({ state: "reachable" });
      },
    });
    try {
      for await (const event of events) {
        if (event.type !== "BOOKMARK") {
          const key = keyOf(event.object.metadata);
          const entry = this.#entryOf(key, event.object);
          if (event.type === "DELETED") this.#remove(key, entry);
          else this.#put(key, entry);
        }
        this.#version = event.object.metadata.resourceVersion;
        if (!worked) works();
      }
    } finally {
      cancelWait?.();
    }
    if (!worked) throw localError("Unreachable", `the server ends each watch of ${this.kind.plural} at once`);
  }

  /** Returns the entry that the cache should hold for this version of an object. */
  #entryOf(key: string, object: T): Entry<View> | undefined {
    const { uid, resourceVersion: version } = object.metadata;
    const cached = this.#entries.get(key);
    const known = cached?.uid === uid ? cached : undefined;
    if (known?.version === version) return known;
    try {
      return { uid, version, view: this.options.project(object) };
    } catch (error) {
      this.options.logger.warn({ kind: this.kind.kind, key, error: messageOf(error) }, "skipped an unreadable object");
      return known;
    }
  }

  #put(key: string, entry: Entry<View> | undefined): void {
    const before = this.#entries.get(key);
    if (before === entry) return;
    if (before && before.uid === entry?.uid) {
      this.#entries.set(key, entry);
      this.#notify(key, () => this.options.updated?.(entry.view, before.view));
      return;
    }
    this.#remove(key, before);
    if (!entry) return;
    this.#entries.set(key, entry);
    this.#notify(key, () => this.options.created?.(entry.view));
  }

  #remove(key: string, last: Entry<View> | undefined): void {
    if (this.#entries.delete(key) && last) this.#notify(key, () => this.options.deleted?.(last.view));
  }

  #setHealth(health: Health): void {
    const words = (of: Health): string => (of.state === "unreachable" ? of.cause.message : of.state);
    if (words(health) === words(this.#health)) return;
    this.#health = health;
    this.#notify(undefined, () => this.options.healthChanged?.(health));
  }

  #notify(key: string | undefined, handler: () => void): void {
    if (this.#stopping.signal.aborted) return;
    try {
      handler();
    } catch (error) {
      this.options.logger.error({ kind: this.kind.kind, key, err: error }, "an informer's handler failed");
    }
  }
}

function keyOf({ namespace, name }: Ref): string {
  return namespace ? `${namespace}/${name}` : name;
}
