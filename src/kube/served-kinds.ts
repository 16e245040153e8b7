import { type Cancel, type Clock, systemClock } from "../runtime/clock.ts";
import type { KubeClient } from "./client.ts";
import { hasStatus, KubeError, localError, messageOf } from "./errors.ts";
import { Follower, type FollowerContext, type FollowOptions } from "./follower.ts";
import type { Kind } from "./objects/kinds.ts";
import type { KubeObject } from "./objects/meta.ts";

export interface ServedKindsOptions {
  readonly logger: FollowerContext["logger"];
  /** Aborting this signal stops discovery and every follower. */
  readonly signal: AbortSignal;
  /** How often to look for kinds that are missing. Default 2 s. */
  readonly intervalMs?: number;
  readonly clock?: Clock;
}

/** The part of a follower that discovery uses, which does not depend on the type of its objects. */
type AnyFollower = Pick<
  Follower<KubeObject, unknown>,
  "versions" | "kind" | "state" | "needsDiscovery" | "discovered" | "discoveryFailed" | "settled" | "stop"
>;

interface GroupList {
  readonly groups?: readonly { readonly versions?: readonly { readonly groupVersion: string }[] }[];
}

/**
 * Follows kinds for as long as the cluster serves them. It asks discovery and never reads a CRD: those can be megabytes
 * each, and take a permission, whereas discovery is a short list that every account may read.
 */
export class ServedKinds {
  readonly #followers: AnyFollower[] = [];
  /** The kinds that `track` was given, and whether each was served at the last discovery. */
  readonly #tracked: { readonly kind: Kind<KubeObject>; readonly changed: () => void; isServed: boolean }[] = [];
  #latest: Promise<void> = Promise.resolve();
  /** The round of discovery that has not begun yet. All who call `refresh` meanwhile share it. */
  #next: Promise<void> | undefined;
  #cancelTimer: Cancel | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly options: ServedKindsOptions,
  ) {
    options.signal.addEventListener("abort", () => {
      this.#cancelTimer?.();
      for (const follower of this.#followers) follower.stop();
    });
  }

  /** `versions` is one kind in each acceptable API version, best first. No handler runs before this returns. */
  follow<T extends KubeObject, View>(versions: readonly Kind<T>[], options: FollowOptions<T, View>): Follower<T, View> {
    const { logger, signal } = this.options;
    const context = { client: this.client, logger, rediscover: () => void this.refresh() };
    const follower = new Follower(context, versions, options);
    if (signal.aborted) follower.stop();
    this.#followers.push(follower);
    void this.refresh();
    return follower;
  }

  /** Keeps track of whether the kind is served in just this API version, with no watch of its objects. */
  track(kind: Kind<KubeObject>, changed: () => void): void {
    this.#tracked.push({ kind, changed, isServed: false });
  }

  /** Answers for a kind that is tracked. */
  serves({ apiVersion, kind }: Pick<Kind, "apiVersion" | "kind">): boolean {
    return this.#tracked.some(
      (each) => each.isServed && each.kind.apiVersion === apiVersion && each.kind.kind === kind,
    );
  }

  /** Returns the followed kinds that the cluster serves, each in the API version in use. */
  kinds(): Kind<KubeObject>[] {
    return this.#followers.flatMap(({ kind }) => kind ?? []);
  }

  /** Resolves once each kind that is served has been listed, or has failed to be. It never rejects. */
  async synced(): Promise<void> {
    await Promise.all(this.#followers.map((follower) => follower.settled()));
  }

  /** Runs discovery now, for a caller that expects a kind to have been installed. It never rejects. */
  refresh(): Promise<void> {
    this.#next ??= this.#latest.then(() => {
      this.#next = undefined;
      return this.#discover();
    });
    this.#latest = this.#next;
    return this.#next;
  }

  async #discover(): Promise<void> {
    const { signal, clock = systemClock, intervalMs = 2_000 } = this.options;
    this.#cancelTimer?.();
    const discovery = new Discovery(this.client, signal);
    const update = async (follower: AnyFollower): Promise<void> => {
      try {
        // One request answers for all the kinds that are still missing, as most are on most clusters.
        if (follower.state === "absent" && !(await discovery.listsAny(follower.versions))) return;
        const served = await discovery.firstServed(follower.versions);
        if (follower.needsDiscovery) follower.discovered(served);
      } catch (error) {
        follower.discoveryFailed(error instanceof KubeError ? error : localError("BadResponse", messageOf(error)));
      }
    };
    await this.#updateTracked(discovery);
    await Promise.all(this.#followers.filter(({ needsDiscovery }) => needsDiscovery).map(update));
    if (!signal.aborted) this.#cancelTimer = clock.after(intervalMs, () => void this.refresh());
  }

  async #updateTracked(discovery: Discovery): Promise<void> {
    const updates = this.#tracked.map(async (tracked) => {
      const isServed =
        (await discovery.listsAny([tracked.kind])) && Boolean(await discovery.firstServed([tracked.kind]));
      if (isServed === tracked.isServed) return;
      tracked.isServed = isServed;
      tracked.changed();
    });
    // A kind whose discovery fails stays as it was, and is asked for again in the next round.
    await Promise.allSettled(updates);
  }
}

/** One round of discovery, which sends each request at most once. */
class Discovery {
  #groups: Promise<GroupList> | undefined;
  readonly #plurals = new Map<string, Promise<string[]>>();

  constructor(
    private readonly client: KubeClient,
    private readonly signal: AbortSignal,
  ) {}

  async listsAny(kinds: readonly Kind<KubeObject>[]): Promise<boolean> {
    this.#groups ??= this.#get<GroupList>("/apis");
    const listed = (await this.#groups).groups?.flatMap(({ versions = [] }) => versions) ?? [];
    return listed.some(({ groupVersion }) => kinds.some(({ apiVersion }) => apiVersion === groupVersion));
  }

  async firstServed(kinds: readonly Kind<KubeObject>[]): Promise<Kind<KubeObject> | undefined> {
    for (const kind of kinds) {
      const plurals = this.#plurals.get(kind.apiVersion) ?? this.#pluralsOf(kind.apiVersion);
      this.#plurals.set(kind.apiVersion, plurals);
      if ((await plurals).includes(kind.plural)) return kind;
    }
    return undefined;
  }

  async #pluralsOf(apiVersion: string): Promise<string[]> {
    try {
      const path = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
      const { resources = [] } = await this.#get<{ resources?: { name: string }[] }>(path);
      return resources.map(({ name }) => name);
    } catch (error) {
      if (hasStatus(error, 404)) return [];
      throw error;
    }
  }

  #get<T>(path: string): Promise<T> {
    return this.client.request<T>({ method: "GET", path }, { signal: this.signal });
  }
}
