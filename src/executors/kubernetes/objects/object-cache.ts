import type { GroupDialect } from "../../../formats/dialects/gangs.ts";
import { apiVersionOf, JOB_KINDS, POD } from "../../../formats/kinds/index.ts";
import { numberAt } from "../../../formats/tree.ts";
import {
  type AnyObject,
  clusterKind,
  type Follower,
  type Kind,
  namespacedKind,
  type OwnerReference,
} from "../../../kube/index.ts";
import { keepNewest } from "../../../runtime/newest.ts";
import { POD_GROUPS } from "../dialects/pod-group.ts";
import { waitUntil } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { type CachedObject, commonOf, type GroupView, groupViewOf, jobViewOf } from "./views.ts";

const RAY_CLUSTERS = ["v1", "v1alpha1"].map((version) =>
  namespacedKind(`ray.io/${version}`, "RayCluster", "rayclusters"),
);
const PRIORITY_CLASSES = clusterKind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");

/** How long a watch may take to show an object that is known to exist. */
export const WATCH_LAG_MS = 10_000;
const MOST_REMEMBERED = 4096;

export interface ObjectCacheHandlers {
  put(view: CachedObject, before: CachedObject | undefined): void;
  gone(view: CachedObject): void;
  /** Called once it is known that `owner` will not find this UID. */
  missing(uid: string): void;
  /** Called when a kind has come, gone, or failed to be read. */
  kindChanged(kind: Kind): void;
}

/** The job objects and PodGroups of a cluster, of whichever kinds it serves just now. */
export class ObjectCache {
  readonly #followers = new Map<string, Follower<AnyObject, CachedObject>>();
  readonly #views = new Map<string, CachedObject>();
  /** The objects that were deleted lately. Their pods outlive them for a while, and still belong to them. */
  readonly #gone = new Map<string, CachedObject>();
  readonly #missing = new Set<string>();
  readonly #searches = new Map<string, Promise<void>>();
  readonly #observers: ((view: CachedObject) => void)[] = [];
  #priorities: Follower<AnyObject, number> | undefined;

  constructor(
    private readonly session: ClusterSession,
    private readonly handlers: ObjectCacheHandlers,
  ) {}

  /** Resolves once each kind has been listed, or is not served, or may not be read. */
  async start(): Promise<void> {
    const { session } = this;
    for (const kind of JOB_KINDS.filter((each) => each !== POD)) {
      const versions = kind.versions.map((each) => namespacedKind(apiVersionOf(kind, each), kind.kind, kind.plural));
      this.#follow(versions, (object, served) => jobViewOf(object, served, kind, session));
    }
    this.#follow(RAY_CLUSTERS, (object, served) => ({ type: "link", ...commonOf(object, served) }));
    for (const dialect of ["volcano", "coscheduling"] as const) {
      this.#follow([POD_GROUPS[dialect]], (object, served) => groupViewOf(object, served, dialect, session));
    }
    this.#priorities = session.served.follow([PRIORITY_CLASSES], { project: (each) => numberAt(each, ["value"]) ?? 0 });
    await Promise.all([this.#priorities, ...this.#followers.values()].map((follower) => follower.settled()));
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
  followerOf({ apiVersion, kind }: Pick<Kind, "apiVersion" | "kind">): Follower<AnyObject, CachedObject> | undefined {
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

  priority(name: string | undefined): number | undefined {
    return name === undefined ? undefined : this.#priorities?.get({ name });
  }

  /** Each kind has a watch of its own, so an object can be seen before its owner. The owner is then `awaited`. */
  owner(ref: OwnerReference, namespace: string): CachedObject | "awaited" | undefined {
    const { uid } = ref;
    const known = this.#views.get(uid) ?? this.#gone.get(uid);
    if (known && known.ref.namespace !== namespace) return undefined;
    const follower = known || this.#missing.has(uid) ? undefined : this.followerOf(ref);
    if (!follower || follower.state === "failing") return known;
    if (!this.#searches.has(uid)) this.#searches.set(uid, this.#search(follower, { ...ref, namespace }));
    return "awaited";
  }

  async #search(
    follower: Follower<AnyObject, CachedObject>,
    ref: OwnerReference & { namespace: string },
  ): Promise<void> {
    const { session } = this;
    const { uid } = ref;
    try {
      if (follower.state === "absent") await session.served.refresh();
      await follower.settled();
      const kind = follower.state === "synced" && !this.#views.has(uid) ? follower.kind : undefined;
      if (kind && (await session.client.find(kind, ref))) {
        await waitUntil(session, Date.now() + WATCH_LAG_MS, () => this.#views.has(uid) || this.#gone.has(uid));
      }
    } catch {
      // The owner's pods go on without it, and are told if it turns up.
    }
    this.#searches.delete(uid);
    if (this.#views.has(uid) || this.#gone.has(uid) || session.signal.aborted) return;
    this.#missing.add(uid);
    keepNewest(this.#missing, MOST_REMEMBERED);
    this.handlers.missing(uid);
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
