import { isDeepStrictEqual } from "node:util";
import { hasPodGroup, keyOf } from "../../../formats/dialects/gangs.ts";
import { hasEnded } from "../../../formats/kinds/index.ts";
import type { Kind } from "../../../kube/index.ts";
import type { ObservedObject, Owner, PodGroup } from "../../pods.ts";
import { mergeTerms } from "../dialects/declaration.ts";
import { owningJobOf } from "../dialects/owning-job.ts";
import { isFresh } from "../dialects/pod-group.ts";
import type { ClusterSession } from "../session.ts";
import { ObjectCache, topicOfName } from "./object-cache.ts";
import { identityOf, type OwnerChain, ownerChainOf, termsOf } from "./owner-chain.ts";
import { PRIORITY_TOPIC } from "./priority-classes.ts";
import { UidIndex } from "./uid-index.ts";
import type { CachedObject, GroupView, JobObjectView } from "./views.ts";

/** What a PodGroup's pods show about it. */
interface Use {
  readonly by: "muster" | "other";
  /** The UID of the job object that owns the group's first pod. */
  readonly root?: string;
}

/** Tells which objects have to do with Muster, and reports those. The rest are only kept, in case that changes. */
export class ObservedObjects {
  readonly cache: ObjectCache;
  readonly #reported = new Map<string, ObservedObject>();
  /** Job objects that have a pod or a child that is Muster's. */
  readonly #claimed = new Set<string>();
  readonly #uses = new Map<string, Use>();
  /** Objects by their owner's UID, and job objects by the key of each PodGroup that they name. */
  readonly #children = new UidIndex();
  readonly #namers = new UidIndex();
  #hasBegun = false;

  constructor(
    private readonly session: ClusterSession,
    /**
     * Called when something that pods depend on has changed: an object by its UID, a PodGroup by its key, or a whole
     * kind.
     */
    private readonly changed: (topic: string) => void,
    /** Whether another scheduler has a pod in the PodGroup of that key. */
    private readonly hasOthers: (key: string) => boolean,
  ) {
    this.cache = new ObjectCache(session, {
      put: (view, before) => this.#put(view, before),
      gone: (view) => this.#gone(view),
      missing: (uid) => this.#reviewBelow(uid),
      kindChanged: (kind) => this.#kindChanged(kind),
      prioritiesChanged: () => this.#prioritiesChanged(),
    });
  }

  /** Starts reporting. It is called once all kinds and the pods have been listed. */
  begin(): void {
    this.#hasBegun = true;
    for (const view of this.cache.values()) this.review(view);
  }

  isReported(uid: string): boolean {
    return this.#reported.has(uid);
  }

  childrenOf({ ref }: JobObjectView): JobObjectView[] {
    const children = this.#children.get(ref.uid).flatMap((uid) => this.cache.get(uid) ?? []);
    return children.filter((view) => view.type === "job").filter((view) => view.ref.namespace === ref.namespace);
  }

  /** The object that runs the pods of this one, if there is just one. */
  delegateOf(view: JobObjectView): JobObjectView | undefined {
    if (view.kind.delegate === undefined) return undefined;
    const found = this.childrenOf(view).filter(
      ({ kind, isDeleting }) => kind.kind === view.kind.delegate && !isDeleting,
    );
    return found.length === 1 ? found[0] : undefined;
  }

  /** Notes that one of Muster's pods belongs to the job object, to the PodGroup, or to both. */
  claim(root: JobObjectView | undefined, group?: GroupView): void {
    if (root && !this.#claimed.has(root.ref.uid) && this.cache.get(root.ref.uid)) {
      this.#claimed.add(root.ref.uid);
      this.review(root);
    }
    if (!group || this.#uses.get(group.ref.uid)?.by === "muster") return;
    this.#uses.set(group.ref.uid, { by: "muster", root: root?.ref.uid });
    this.review(group);
  }

  /** The job object that a PodGroup is for: one whose templates name it, else its owner, else its first pod's. */
  ownerChainOfGroup(group: GroupView): OwnerChain {
    const { namespace, uid } = group.ref;
    const jobAt = (id: string | undefined): JobObjectView[] =>
      [this.cache.get(id ?? "") ?? []].flat().filter((view) => view.type === "job");
    const namers = this.#namers.get(group.key).flatMap(jobAt);
    const namer = namers.find((view) => !isDormant(view)) ?? namers[0];
    const own = ownerChainOf(this.cache, namer ?? group, namespace);
    const [user] = own.root || own.isAwaited ? [] : jobAt(this.#uses.get(uid)?.root);
    return user && !isDormant(user) ? ownerChainOf(this.cache, user, namespace) : own;
  }

  review(view: CachedObject): void {
    if (!this.#hasBegun) return;
    const { uid } = view.ref;
    const object = view.type === "job" ? this.#owner(view) : this.#group(view);
    const before = this.#reported.get(uid);
    if (object === "awaited" || isDeepStrictEqual(object, before)) return;
    if (object) {
      this.#reported.set(uid, object);
      this.session.report({ type: "object", object });
    } else {
      this.#reported.delete(uid);
      this.session.report({ type: "objectGone", id: uid, isOthers: true });
    }
    if (!isDeepStrictEqual(object?.owningJob, before?.owningJob)) this.#reviewDependents(view);
  }

  #owner(view: JobObjectView): Owner | "awaited" | undefined {
    const { ref, status } = view;
    const chain = ownerChainOf(this.cache, view, ref.namespace);
    const { root, parent, isAwaited } = chain;
    if (isAwaited) return "awaited";
    const isOurs = view.scheduler === "muster" || view.jobId !== undefined || this.#claimed.has(ref.uid);
    if (isOurs) this.claim(root === view ? parent : root);
    if (root !== view || !(isOurs || this.isReported(ref.uid) || this.isReported(parent?.ref.uid ?? "")))
      return undefined;
    // A schedule that someone else made stays theirs. Only what it makes is a job.
    if (view.kind.schedules && view.jobId === undefined) return undefined;
    // The object's spec says sooner than its status that it has been suspended or resumed.
    const isResumed = status.state === "suspended" && view.kind.suspend !== undefined;
    const terms = termsOf(chain) ?? {};
    const priority = this.cache.priorities.resolve(terms);
    return {
      type: "owner",
      ref,
      owningJob: owningJobOf(identityOf(view), terms, priority, true),
      rawStatus: status.raw,
      isDormant: isDormant(view),
      obstacle: obstacleIn(view) ?? priority.obstacle,
      state: hasEnded(status) ? status.state : view.isSuspended ? "suspended" : isResumed ? "pending" : status.state,
      reason: status.reason,
      message: status.message,
      canSuspend: view.canSuspend,
      canBePreempted: view.canBePreempted,
      isEndless: view.kind.isEndless,
      isSchedule: view.kind.schedules !== undefined,
      orphansPods: view.orphansPods,
      generation: view.generation,
      roles: { ...view.replicas, ...this.delegateOf(view)?.replicas },
      parent: parent && identityOf(parent).key,
    };
  }

  #group(view: GroupView): PodGroup | "awaited" | undefined {
    const { ref, key, phase } = view;
    const chain = this.ownerChainOfGroup(view);
    const { root, isAwaited } = chain;
    if (isAwaited) return "awaited";
    if (!this.#uses.has(ref.uid) && this.hasOthers(key)) this.#uses.set(ref.uid, { by: "other" });
    const user =
      this.#uses.get(ref.uid)?.by ?? root?.scheduler ?? (this.isReported(root?.ref.uid ?? "") ? "muster" : undefined);
    // Operators make no pods until a scheduler has admitted the group, so there may be nothing to say whose it is.
    // No operator waits for Kubernetes' own PodGroup, and kube-scheduler may be about to take it.
    const takesUnclaimed = this.session.options.unclaimedPodGroups && view.dialect !== "kubernetes";
    if (user === "other" || (user === undefined && !takesUnclaimed)) return undefined;
    this.claim(root);
    const terms = mergeTerms(view.terms, termsOf(chain));
    const priority = this.cache.priorities.resolve(terms);
    const identity = root ? identityOf(root) : { key, name: ref.name, kind: ref.kind };
    return {
      type: "group",
      ref,
      owningJob: owningJobOf(identity, terms, priority, root && true),
      rawStatus: phase,
      isDormant: !isFresh(phase) || view.isDeleting,
      obstacle: obstacleIn(view) ?? priority.obstacle,
      gang: key,
      size: view.size,
      placeholder: view.placeholder,
    };
  }

  #put(view: CachedObject, before: CachedObject | undefined): void {
    if (before) this.#index(before, "delete");
    this.#index(view, "add");
    this.review(view);
    if (!before || !isDeepStrictEqual(inheritedPartOf(view), inheritedPartOf(before))) {
      this.#reviewDependents(view);
      this.#reviewDelegator(view);
    }
    if (view.type === "job" && before?.type === "job" && view.finished !== before.finished) {
      for (const { uid } of [view.ref, view.owner ?? []].flat()) this.changed(topicOfFinished(uid));
    }
    if (!before && view.type === "job" && view.kind.ownerLabel) this.changed(topicOfName(view.kind, view.ref));
  }

  #gone(view: CachedObject): void {
    const { uid } = view.ref;
    // A deleted object's last state may be the first to say how it ended.
    if (view.type === "job" && this.isReported(uid)) this.review(view);
    this.#index(view, "delete");
    this.#claimed.delete(uid);
    this.#uses.delete(uid);
    if (this.#reported.delete(uid)) this.session.report({ type: "objectGone", id: uid });
    if (view.type === "group") this.changed(view.key);
    else this.#reviewNamed(view);
    this.#reviewDelegator(view);
  }

  #reviewDelegator({ ref, owner }: CachedObject): void {
    const above = this.cache.get(owner?.uid ?? "");
    if (above?.type === "job" && above.kind.delegate === ref.kind) this.review(above);
  }

  #index(view: CachedObject, change: "add" | "delete"): void {
    const { uid, namespace } = view.ref;
    if (view.owner) this.#children[change](view.owner.uid, uid);
    for (const gang of view.type === "job" ? view.gangs : []) this.#namers[change](keyOf(namespace, gang), uid);
  }

  #kindChanged(kind: Kind | undefined): void {
    if (!this.#hasBegun) return;
    this.session.report({ type: "kindsChanged" });
    if (kind) this.changed(kind.apiVersion);
  }

  #prioritiesChanged(): void {
    if (!this.#hasBegun) return;
    for (const view of this.cache.values()) if (this.isReported(view.ref.uid)) this.review(view);
    this.changed(PRIORITY_TOPIC);
    this.#kindChanged(undefined);
  }

  #reviewDependents(view: CachedObject): void {
    this.#reviewNamed(view);
    this.#reviewBelow(view.ref.uid);
    if (view.type === "group") this.changed(view.key);
  }

  #reviewNamed(view: CachedObject): void {
    for (const gang of view.type === "job" ? view.gangs.filter(hasPodGroup) : []) {
      const group = this.cache.group(gang.dialect, view.ref.namespace, gang.name);
      if (group) this.review(group);
    }
  }

  /** Looks again at all that is under an object. */
  #reviewBelow(uid: string): void {
    const below = new Set([uid]);
    for (const each of below) for (const child of this.#children.get(each)) below.add(child);
    for (const each of below) {
      const view = each === uid ? undefined : this.cache.get(each);
      if (view) this.review(view);
    }
    this.changed(uid);
  }
}

/** The topic of the pods that wait in a gang, and so depend on how many of an object's pods have finished. */
export function topicOfFinished(uid: string): string {
  return `${uid} finished`;
}

export function isDormant({ status, isStopped, isDeleting }: JobObjectView): boolean {
  return hasEnded(status) || isStopped || isDeleting;
}

export function obstacleIn({ ref, fault }: JobObjectView | GroupView): ObservedObject["obstacle"] {
  return fault === undefined
    ? undefined
    : { reason: "InvalidDeclaration", message: `${ref.kind} ${ref.name}: ${fault}` };
}

/** Returns the part of an object that affects those under it. Most changes are only to its status. */
function inheritedPartOf(view: CachedObject): unknown {
  if (view.type === "group") return { ...view, phase: undefined };
  const { status, finished, version, generation, described, ...inherited } = view;
  return inherited;
}
