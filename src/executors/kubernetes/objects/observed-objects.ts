import { isDeepStrictEqual } from "node:util";
import { hasPodGroup, keyOf } from "../../../formats/dialects/gangs.ts";
import type { Kind } from "../../../kube/index.ts";
import type { ObservedObject, Owner, PodGroup } from "../../pods.ts";
import { mergeTerms } from "../dialects/declaration.ts";
import { isFresh } from "../dialects/pod-group.ts";
import type { Session } from "../session.ts";
import { identityOf, type Lineage, lineageOf, termsOf, workloadOf } from "./lineage.ts";
import { ObjectCache } from "./object-cache.ts";
import { UidIndex } from "./uid-index.ts";
import type { GroupView, JobView, View } from "./views.ts";

/** What is known of a PodGroup by its pods. */
interface Use {
  readonly by: "muster" | "other";
  /** The job object of the first. */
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
    private readonly session: Session,
    /** Something that pods depend on has changed: an object by its UID, a PodGroup by its key, or a whole kind. */
    private readonly changed: (topic: string) => void,
    /** Whether another scheduler has a pod in the PodGroup of that key. */
    private readonly hasOthers: (key: string) => boolean,
  ) {
    this.cache = new ObjectCache(session, {
      put: (view, before) => this.#put(view, before),
      gone: (view) => this.#gone(view),
      missing: (uid) => this.#ripple(uid),
      kindChanged: (kind) => this.#kindChanged(kind),
    });
  }

  /** Reports nothing until this is called, once all kinds and the pods have been listed. */
  begin(): void {
    this.#hasBegun = true;
    for (const view of this.cache.values()) this.review(view);
  }

  isReported(uid: string): boolean {
    return this.#reported.has(uid);
  }

  /** One of Muster's pods is the job object's, or in the PodGroup, or both. */
  claim(root: JobView | undefined, group?: GroupView): void {
    if (root && !this.#claimed.has(root.ref.uid) && this.cache.get(root.ref.uid)) {
      this.#claimed.add(root.ref.uid);
      this.review(root);
    }
    if (!group || this.#uses.get(group.ref.uid)?.by === "muster") return;
    this.#uses.set(group.ref.uid, { by: "muster", root: root?.ref.uid });
    this.review(group);
  }

  /** The job object that a PodGroup is for: one whose templates name it, else its owner, else its first pod's. */
  lineageOfGroup(group: GroupView): Lineage {
    const { namespace, uid } = group.ref;
    const jobAt = (id: string | undefined): JobView[] =>
      [this.cache.get(id ?? "") ?? []].flat().filter((view) => view.type === "job");
    const namers = this.#namers.get(group.key).flatMap(jobAt);
    const namer = namers.find((view) => !isDormant(view)) ?? namers[0];
    const own = lineageOf(this.cache, namer ?? group, namespace);
    const [user] = own.root || own.isAwaited ? [] : jobAt(this.#uses.get(uid)?.root);
    return user && !isDormant(user) ? lineageOf(this.cache, user, namespace) : own;
  }

  review(view: View): void {
    if (!this.#hasBegun) return;
    const { uid } = view.ref;
    const object = view.type === "job" ? this.#owner(view) : view.type === "group" ? this.#group(view) : undefined;
    const before = this.#reported.get(uid);
    if (object === "awaited" || isDeepStrictEqual(object, before)) return;
    if (object) {
      this.#reported.set(uid, object);
      this.session.report({ type: "object", object });
    } else {
      this.#reported.delete(uid);
      this.session.report({ type: "objectGone", id: uid, isOthers: true });
    }
    if (!isDeepStrictEqual(object?.workload, before?.workload)) this.#rippleFrom(view);
  }

  #owner(view: JobView): Owner | "awaited" | undefined {
    const { ref, status } = view;
    const lineage = lineageOf(this.cache, view, ref.namespace);
    const { root, parent, isAwaited } = lineage;
    if (isAwaited) return "awaited";
    const isOurs = view.scheduler === "muster" || view.jobId !== undefined || this.#claimed.has(ref.uid);
    if (isOurs) this.claim(root === view ? parent : root);
    if (root !== view || !(isOurs || this.isReported(ref.uid) || this.isReported(parent?.ref.uid ?? "")))
      return undefined;
    const hasEnded = status.state === "succeeded" || status.state === "failed";
    // Its spec says sooner than its status that it has been suspended or resumed.
    const isResumed = status.state === "suspended" && view.kind.suspend !== undefined;
    return {
      type: "owner",
      ref,
      workload: workloadOf(identityOf(view), termsOf(this.cache, lineage) ?? {}, true),
      rawStatus: status.raw,
      isDormant: isDormant(view),
      obstacle: obstacleIn(view),
      state: hasEnded ? status.state : view.isSuspended ? "suspended" : isResumed ? "pending" : status.state,
      reason: status.reason,
      message: status.message,
      canSuspend: view.canSuspend,
      roles: view.roles,
      parent: parent && identityOf(parent).key,
    };
  }

  #group(view: GroupView): PodGroup | "awaited" | undefined {
    const { ref, key, phase } = view;
    const lineage = this.lineageOfGroup(view);
    const { root, isAwaited } = lineage;
    if (isAwaited) return "awaited";
    if (!this.#uses.has(ref.uid) && this.hasOthers(key)) this.#uses.set(ref.uid, { by: "other" });
    const user =
      this.#uses.get(ref.uid)?.by ?? root?.scheduler ?? (this.isReported(root?.ref.uid ?? "") ? "muster" : undefined);
    // Operators make no pods until a scheduler has admitted the group, so there may be nothing to say whose it is.
    if (user === "other" || (user === undefined && !this.session.options.unclaimedPodGroups)) return undefined;
    this.claim(root);
    const own = { ...view.terms, priority: this.cache.priority(view.priorityClass) };
    const identity = root ? identityOf(root) : { key, name: ref.name, kind: ref.kind };
    return {
      type: "group",
      ref,
      workload: workloadOf(identity, mergeTerms(own, termsOf(this.cache, lineage)), root && true),
      rawStatus: phase,
      isDormant: !isFresh(phase) || view.isDeleting,
      obstacle: obstacleIn(view),
      gang: key,
      size: view.size,
      room: view.room,
    };
  }

  #put(view: View, before: View | undefined): void {
    if (before) this.#file(before, "delete");
    this.#file(view, "add");
    this.review(view);
    if (!before || !isDeepStrictEqual(bearingOf(view), bearingOf(before))) this.#rippleFrom(view);
  }

  #gone(view: View): void {
    const { uid } = view.ref;
    // Its last state may be the first to say how it ended.
    if (view.type === "job" && this.isReported(uid)) this.review(view);
    this.#file(view, "delete");
    this.#claimed.delete(uid);
    this.#uses.delete(uid);
    if (this.#reported.delete(uid)) this.session.report({ type: "objectGone", id: uid });
    if (view.type === "group") this.changed(view.key);
    else this.#reviewNamed(view);
  }

  #file(view: View, change: "add" | "delete"): void {
    const { uid, namespace } = view.ref;
    if (view.owner) this.#children[change](view.owner.uid, uid);
    for (const gang of view.type === "job" ? view.gangs : []) this.#namers[change](keyOf(namespace, gang), uid);
  }

  #kindChanged({ apiVersion }: Kind): void {
    if (!this.#hasBegun) return;
    this.session.report({ type: "kindsChanged" });
    this.changed(apiVersion);
  }

  #rippleFrom(view: View): void {
    this.#reviewNamed(view);
    this.#ripple(view.ref.uid);
    if (view.type === "group") this.changed(view.key);
  }

  #reviewNamed(view: View): void {
    for (const gang of view.type === "job" ? view.gangs.filter(hasPodGroup) : []) {
      const group = this.cache.group(gang.dialect, view.ref.namespace, gang.name);
      if (group) this.review(group);
    }
  }

  /** Looks again at all that is under an object. */
  #ripple(uid: string): void {
    const below = new Set([uid]);
    for (const each of below) for (const child of this.#children.get(each)) below.add(child);
    for (const each of below) {
      const view = each === uid ? undefined : this.cache.get(each);
      if (view) this.review(view);
    }
    this.changed(uid);
  }
}

export function isDormant({ status: { state }, isStopped, isDeleting }: JobView): boolean {
  return state === "succeeded" || state === "failed" || isStopped || isDeleting;
}

export function obstacleIn({ ref, fault }: JobView | GroupView): ObservedObject["obstacle"] {
  return fault === undefined
    ? undefined
    : { reason: "InvalidDeclaration", message: `${ref.kind} ${ref.name}: ${fault}` };
}

/** What of an object bears on those under it. Most changes are to its status. */
function bearingOf(view: View): unknown {
  if (view.type === "group") return { ...view, phase: undefined };
  return view.type === "job" ? { ...view, status: undefined, roles: undefined } : view;
}
