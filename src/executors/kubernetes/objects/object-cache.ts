import type { GroupDialect } from "../../../formats/dialects/gangs.ts";
import { apiVersionOf, type JobKind, POD } from "../../../formats/kinds/index.ts";
import {
  type AnyObject,
  type Follower,
  type Kind,
  namespacedKind,
  type OwnerReference,
  type Ref,
} from "../../../kube/index.ts";
import { keepNewest } from "../../../runtime/newest.ts";
import { POD_GROUPS, versionsOf } from "../dialects/pod-group.ts";
import { waitUntil } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { PriorityClasses } from "./priority-classes.ts";
import { Runtimes } from "./runtimes.ts";
import { type CachedObject, type GroupView, groupViewOf, jobViewOf } from "./views.ts";

/** How long a watch may take to show an object that is known to exist. */
export const WATCH_LAG_MS = 10_000;
const MOST_REMEMBERED = 4096;

type ObjectFollower = Follower<AnyObject, CachedObject>;

export interface ObjectCacheHandlers {
  put(view: CachedObject, before: CachedObject | undefined): void;
  gone(view: CachedObject): void;
  /** Called once the search for an owner has ended without it. */
  missing(topic: string): void;
  /** Called when a kind has come, gone, or failed to be read, and with no kind when a runtime has. */
  kindChanged(kind?: Kind): void;
  prioritiesChanged(): void;
}

/** The job objects and PodGroups of a cluster, of whichever kinds it serves just now. */
export class ObjectCache {
  readonly runtimes = new Runtimes();
  readonly priorities = new PriorityClasses();
  readonly kindsWithOwnerLabel: readonly JobKind[];
  readonly #followers = new Map<string, ObjectFollower>();
  readonly #views = new Map<string, CachedObject>();
  /**
   * The objects that were deleted lately, by UID, and by name if their pods name them in a label. The pods outlive them
   * for a while, and may even be replaced by a controller in between, and still belong to them.
   */
  readonly #gone = new Map<string, CachedObject>();
  readonly #missing = new Set<string>();
  readonly #searches = new Map<string, Promise<void>>();
  readonly #observers: ((view: CachedObject) => void)[] = [];

  constructor(
    private readonly session: ClusterSession,
    private readonly handlers: ObjectCacheHandlers,
  ) {
    this.kindsWithOwnerLabel = session.kinds.filter(({ ownerLabel }) => ownerLabel !== undefined);
  }

  /** Resolves once each kind has been listed, or is not served, or may not be read. */
  async start(): Promise<void> {
    const { session } = this;
    for (const kind of session.kinds.filter((each) => each !== POD)) {
      const versions = kind.versions.map((each) => namespacedKind(apiVersionOf(kind, each), kind.kind, kind.plural));
      // An object is made in the version of its manifest, and the follower knows only of the best that is served.
      for (const each of versions.length > 1 ? versions : [])
        session.served.track(each, () => this.handlers.kindChanged(each));
      this.#follow(versions, (object, served) => jobViewOf(object, served, kind, session));
    }
    for (const dialect of ["volcano", "coscheduling", "kubernetes"] as const) {
      this.#follow(versionsOf(dialect), (object, served) => groupViewOf(object, served, dialect, session));
    }
    await Promise.all([
      this.priorities.start(session, () => this.handlers.prioritiesChanged()),
      this.runtimes.start(session, () => this.handlers.kindChanged()),
      ...[...this.#followers.values()].map((follower) => follower.settled()),
    ]);
  }

  /** Tells of each object that comes, changes or goes. For a change, it tells both how the object was and how it is. */
  observe(observer: (view: CachedObject) => void): void {
    this.#observers.push(observer);
  }

  /** Resolves once no owner is being looked for. */
  async settled(): Promise<void> {
    while (this.#searches.size > 0) await Promise.all(this.#searches.values());
  }

  get(uid: string): CachedObject | undefined {
    return this.#views.get(uid);
  }

  wasDeleted(uid: string): boolean {
    return this.#gone.has(uid);
  }

  values(): Iterable<CachedObject> {
    return this.#views.values();
  }

  /** Returns the follower for an object, a reference or a kind, in whatever version. */
  followerOf({ apiVersion, kind }: Pick<Kind, "apiVersion" | "kind">): ObjectFollower | undefined {
    return this.#followers.get(`${apiVersion.split("/")[0]}/${kind}`);
  }

  group(dialect: GroupDialect, namespace: string, name: string): GroupView | undefined {
    const view = this.followerOf(POD_GROUPS[dialect])?.get({ namespace, name });
    return view?.type === "group" ? view : undefined;
  }

  /** Returns the phase of each Volcano PodGroup that names the queue. */
  phasesIn(queue: string): string[] {
    const views = [...(this.followerOf(POD_GROUPS.volcano)?.values() ?? [])];
    return views.flatMap((view) => (view.type === "group" && view.terms.queue === queue ? [view.phase] : []));
  }

  /** Each kind has a watch of its own, so an object can be seen before its owner. The owner is then `awaited`. */
  owner(ref: OwnerReference, namespace: string): CachedObject | "awaited" | undefined {
    const { uid } = ref;
    const known = this.#views.get(uid) ?? this.#gone.get(uid);
    if (known && known.ref.namespace !== namespace) return undefined;
    const isFound = (): boolean => this.#views.has(uid) || this.#gone.has(uid);
    return known ?? this.#await(uid, this.followerOf(ref), { ...ref, namespace }, isFound);
  }

  /**
   * The owner that a label names. A name can be used again, so that it is missing is remembered only for the `asker`.
   * The topics are those under which news of it will be told.
   */
  ownerNamed(
    kind: JobKind,
    ref: Required<Pick<Ref, "namespace" | "name">>,
    asker: string,
  ): { view?: CachedObject | "awaited"; topics: string[] } {
    const follower = this.followerOf({ apiVersion: apiVersionOf(kind), kind: kind.kind });
    const name = topicOfName(kind, ref);
    const search = `${name} ${asker}`;
    const view =
      follower?.get(ref) ??
      this.#gone.get(name) ??
      this.#await(search, follower, ref, () => follower?.get(ref) !== undefined);
    return { view, topics: [name, search] };
  }

  #await(topic: string, follower: ObjectFollower | undefined, ref: Ref, isFound: () => boolean): "awaited" | undefined {
    if (!follower || follower.state === "failing" || this.#missing.has(topic)) return undefined;
    if (!this.#searches.has(topic)) this.#searches.set(topic, this.#search(topic, follower, ref, isFound));
    return "awaited";
  }

  async #search(topic: string, follower: ObjectFollower, ref: Ref, isFound: () => boolean): Promise<void> {
    const { session } = this;
    try {
      if (follower.state === "absent") await session.served.refresh();
      await follower.settled();
      const kind = follower.state === "synced" && !isFound() ? follower.kind : undefined;
      if (kind && (await session.client.find(kind, ref))) await waitUntil(session, Date.now() + WATCH_LAG_MS, isFound);
    } catch {
      // The owner's pods go on without it, and are told if it turns up.
    }
    this.#searches.delete(topic);
    if (isFound() || session.signal.aborted) return;
    this.#missing.add(topic);
    keepNewest(this.#missing, MOST_REMEMBERED);
    this.handlers.missing(topic);
  }

  #tell(view: CachedObject): void {
    for (const observer of this.#observers) observer(view);
  }

  #follow(versions: readonly Kind[], project: (object: AnyObject, kind: Kind) => CachedObject): void {
    const [first] = versions;
    if (!first) return;
    const put = (view: CachedObject, before?: CachedObject): void => {
      this.#views.set(view.ref.uid, view);
      this.handlers.put(view, before);
      if (before) this.#tell(before);
      this.#tell(view);
    };
    const deleted = (view: CachedObject): void => {
      this.#views.delete(view.ref.uid);
      this.#gone.set(view.ref.uid, view);
      if (view.type === "job" && view.kind.ownerLabel && !view.orphansPods)
        this.#gone.set(topicOfName(view.kind, view.ref), view);
      keepNewest(this.#gone, MOST_REMEMBERED);
      this.handlers.gone(view);
      this.#tell(view);
    };
    const stateChanged = (): void => this.handlers.kindChanged(first);
    const follower = this.session.served.follow(versions, {
      project,
      created: put,
      updated: put,
      deleted,
      stateChanged,
    });
    this.#followers.set(`${first.apiVersion.split("/")[0]}/${first.kind}`, follower);
  }
}

/** The topic of the pods that name an object in a label. */
export function topicOfName({ kind }: JobKind, { namespace, name }: Pick<Ref, "namespace" | "name">): string {
  return `${kind} ${namespace}/${name}`;
}
