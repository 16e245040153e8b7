import { isDeepStrictEqual } from "node:util";
import { hasPodGroup, keyOf } from "../../../formats/dialects/gangs.ts";
import { failsOnPodLoss, type JobKind, jobKindOf } from "../../../formats/kinds/index.ts";
import { PODS } from "../../../kube/index.ts";
import type { PodToleration } from "../../../model/schemas/node-group.ts";
import { systemClock } from "../../../runtime/clock.ts";
import { inSlices } from "../../../runtime/slices.ts";
import { type Steps, untilAborted } from "../../../runtime/steps.ts";
import type { ObservedPod, Pending, PodGrant, WaitReason } from "../../pods.ts";
import { BindInDoubt, bindPod } from "../binding/bind.ts";
import type { Securing } from "../binding/securing.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { End } from "../cache/progress.ts";
import type { DeviceHolds } from "../devices/holds.ts";
import { BOUND_IN_QUEUE, type PodDeclaration } from "../dialects/declaration.ts";
import type { Meter } from "../measuring/meter.ts";
import { ObservedObjects } from "../objects/observed-objects.ts";
import { UidIndex } from "../objects/uid-index.ts";
import { WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { type JobMembership, membershipOf } from "./membership.ts";
import { markPreempted } from "./preemption-mark.ts";
import { WaitNotices } from "./wait-notices.ts";

interface Entry {
  view: PodView;
  declaration: PodDeclaration;
  membership?: JobMembership;
  /** The pod as it was last reported. It is absent until the pod's job is known. */
  reported?: ObservedPod;
  topics: readonly string[];
  /** True if a bind is under way, or has succeeded and may not show yet. */
  isBinding: boolean;
}

const DELETED = "its pod was deleted";

/** The pods that others make and that name Muster as their scheduler, by UID. */
export class ObservedPods {
  readonly objects: ObservedObjects;
  readonly #entries = new Map<string, Entry>();
  readonly #dependents = new UidIndex();
  /** Other schedulers' pods, by the key of their PodGroup. */
  readonly #others = new UidIndex();
  readonly #notices: WaitNotices;
  /** The UIDs of the pods to look at again. Looking at one pod can change an object, and with it other pods. */
  readonly #stale = new Set<string>();
  /**
   * No pod is looked at while this is true, as it is until `begin`: a pod may be listed before the pod that owns it.
   */
  #isBusy = true;

  constructor(
    private readonly session: ClusterSession,
    private readonly securing: Securing,
    private readonly holds: DeviceHolds,
    private readonly meter: Meter,
  ) {
    this.objects = new ObservedObjects(
      session,
      (topic) => this.#changed(topic),
      (key) => this.#others.has(key),
    );
    this.#notices = new WaitNotices(session, (id) => {
      const entry = this.#entries.get(id);
      return entry && !entry.isBinding && !entry.view.node && !entry.reported?.end ? entry.view : undefined;
    });
  }

  /** Called when all objects and pods have been listed. Resolves once those that are Muster's have been reported. */
  async begin(): Promise<void> {
    this.objects.begin();
    await inSlices(systemClock, untilAborted(this.session.signal, this.#lookAtStale()));
    await this.objects.cache.settled();
  }

  get(id: string): PodView | undefined {
    return this.#entries.get(id)?.view;
  }

  views(): PodView[] {
    return [...this.#entries.values()].map(({ view }) => view);
  }

  /** Returns the id of the pod's job, if the pod belongs to an object that was submitted to Muster. */
  submittedJobOf(id: string): string | undefined {
    const owner = this.objects.cache.get(this.#entries.get(id)?.membership?.owningJob.ownerId ?? "");
    return owner?.type === "job" ? owner.jobId : undefined;
  }

  /** Returns the pod with this UID, or the pods of the job object with this UID. */
  podsOf(uid: string): PodView[] {
    return [uid, ...this.#dependents.get(uid)].flatMap((id) => {
      const entry = this.#entries.get(id);
      return entry && (id === uid || entry.reported?.owningJob.ownerId === uid) ? [entry.view] : [];
    });
  }

  put(view: PodView, declaration: PodDeclaration, isGone = false): void {
    const { uid } = view;
    const entry = this.#entries.get(uid) ?? { view, declaration, topics: [], isBinding: false };
    // The commonest changes by far are to pods that have a node, and only a new owner can move one of those.
    const isSettled =
      view.node !== undefined && entry.reported && entry.declaration.owner?.uid === declaration.owner?.uid;
    entry.view = view;
    entry.declaration = declaration;
    if (isGone) {
      this.#entries.delete(uid);
      this.#depend(entry, []);
      this.#report(entry, true);
    } else if (isSettled) {
      this.#report(entry, false);
    } else {
      this.#entries.set(uid, entry);
      this.#stale.add(uid);
      this.#catchUp();
    }
  }

  /** A pod of another scheduler shows that its PodGroup is not Muster's. */
  putOther({ uid, namespace, grouping }: PodView, isGone: boolean): void {
    if (!hasPodGroup(grouping)) return;
    const key = keyOf(namespace, grouping);
    const isNews = !isGone && !this.#others.has(key);
    this.#others[isGone ? "delete" : "add"](key, uid);
    const group = isNews ? this.objects.cache.group(grouping.dialect, namespace, grouping.name) : undefined;
    if (group) this.objects.review(group);
  }

  secure(pods: readonly (PodGrant & { readonly id: string })[]): Pending<void> | undefined {
    const pending = this.securing.secure(pods.map(({ id, ...grant }) => ({ ...grant, view: () => this.get(id) })));
    const message = pending?.message;
    if (message)
      for (const { id } of pods) this.#notices.show(id, { reason: "VolumeNotReady", message, lacksNodes: false });
    return pending;
  }

  async bind(id: string, node: string, tolerations?: readonly PodToleration[]): Promise<void> {
    const entry = this.#entries.get(id);
    if (!entry || entry.view.node || entry.reported?.end) return;
    entry.isBinding = true;
    const { isFollowed, queue = "" } = entry.membership?.owningJob ?? {};
    const annotations = isFollowed ? { [BOUND_IN_QUEUE]: queue } : undefined;
    try {
      await bindPod(this.session, entry.view, node, Date.now() + WRITE_TIMEOUT_MS, {
        tolerations,
        annotations,
      });
    } catch (error) {
      const latest = this.#entries.get(id);
      if (!latest || latest.view.node) return;
      latest.isBinding = false;
      // After a bind in doubt, the pod's allocation would be given away on a guess. A new connection starts from the
      // truth.
      if (error instanceof BindInDoubt) this.session.report({ type: "unreachable", message: error.message });
      else this.holds.setBinding(id, false);
      throw error;
    }
  }

  showWaiting(id: string, why: WaitReason): void {
    this.#notices.show(id, why);
  }

  /** Also marks the pod as its controller marks those that it deletes itself, so that no retry is spent. */
  async showPreempted(id: string, message: string): Promise<void> {
    const pod = this.get(id);
    if (!pod?.node || pod.isTerminating || pod.progress.isFinished) return;
    const { setsAnnotation, dropsFinalizer } = this.#ownerKindOf(id)?.ownDeletion ?? {};
    await markPreempted(this.session, pod, message, {
      annotations: setsAnnotation && { [setsAnnotation]: "true" },
      "$deleteFromPrimitiveList/finalizers": dropsFinalizer && [dropsFinalizer],
    });
  }

  /** Deletes the pod, with its own grace period. */
  async stop(pod: PodView): Promise<void> {
    if (!pod.isTerminating && !pod.progress.isFinished) await this.session.client.delete(PODS, pod);
  }

  /** Whether deleting the pod may fail its owner. */
  isVital(id: string): boolean {
    const kind = this.#ownerKindOf(id);
    return kind !== undefined && failsOnPodLoss(kind);
  }

  #ownerKindOf(id: string): JobKind | undefined {
    return jobKindOf(this.#declarationOf(id)?.owner, this.session.kinds);
  }

  #changed(topic: string): void {
    for (const uid of this.#dependents.get(topic)) this.#stale.add(uid);
    // An object may be halfway through being reported, and its pods come after it.
    if (this.#stale.size > 0) queueMicrotask(() => this.#catchUp());
  }

  #catchUp(): void {
    if (!this.#isBusy) Array.from(this.#lookAtStale());
  }

  *#lookAtStale(): Steps {
    this.#isBusy = true;
    try {
      for (const uid of this.#stale) {
        this.#stale.delete(uid);
        const entry = this.#entries.get(uid);
        if (!entry) continue;
        const membership = membershipOf(this.objects, entry.view, entry.declaration, this.#declarationOf);
        this.#depend(entry, membership.topics);
        if (!membership.isAwaited) entry.membership = membership;
        yield this.#report(entry, false);
      }
    } finally {
      this.#isBusy = false;
    }
  }

  readonly #declarationOf = (uid: string): PodDeclaration | undefined => this.#entries.get(uid)?.declaration;

  #depend(entry: Entry, topics: readonly string[]): void {
    for (const topic of entry.topics) if (!topics.includes(topic)) this.#dependents.delete(topic, entry.view.uid);
    for (const topic of topics) this.#dependents.add(topic, entry.view.uid);
    entry.topics = topics;
  }

  #report(entry: Entry, isGone: boolean): void {
    const { view, membership, reported: before } = entry;
    if (!membership || before?.end) return;
    const end = endOf(view, isGone);
    const pod = describe(entry, membership, end && this.meter.withUsage(view, end));
    entry.reported = pod;
    if (pod.node || pod.end) this.#notices.drop(view.uid);
    if (!before || !isSame(pod, before)) this.session.report({ type: "pod", pod });
  }
}

function describe(
  { view, declaration, reported: before }: Entry,
  membership: JobMembership,
  end: End | undefined,
): ObservedPod {
  const { progress, assessment, node } = view;
  return {
    id: view.uid,
    name: view.name,
    namespace: view.namespace,
    needs: assessment.needs,
    owningJob: membership.owningJob,
    gang: membership.gang,
    unit: membership.unit,
    domain: membership.domain,
    topology: membership.topology,
    set: membership.set,
    index: declaration.index,
    isExpendable: membership.isExpendable,
    member: declaration.member,
    placeholder: declaration.placeholder,
    isInTaskGroup: declaration.isInTaskGroup,
    neverPreempts: declaration.neverPreempts ?? membership.owningJob.neverPreempts,
    gracePeriodMs: view.gracePeriodMs,
    role: membership.role,
    image: declaration.image,
    obstacle: node ? undefined : (membership.obstacle ?? assessment.obstacle),
    node,
    rawStatus: progress.rawStatus,
    // A container that restarts has a new start each time.
    startedAtMs: before?.startedAtMs ?? progress.startedAtMs,
    waiting: progress.waiting,
    end,
  };
}

function endOf({ progress, node, isTerminating }: PodView, isGone: boolean): End | undefined {
  // A pod that is being deleted can no longer be bound, however long a finalizer keeps it.
  if (!progress.isFinished && !isGone && !(isTerminating && !node)) return undefined;
  const end: End = progress.endIfGone ?? { reason: "Evicted", message: DELETED, atMs: Date.now() };
  // Muster does not run such a pod again, so a deferral or a deletion means only that the pod was cut short.
  return end.reason === "Deferred" || end.message === DELETED ? { ...end, reason: "Evicted" } : end;
}

function isSame(a: ObservedPod, b: ObservedPod): boolean {
  return (
    a.node === b.node &&
    a.needs === b.needs &&
    a.rawStatus === b.rawStatus &&
    a.startedAtMs === b.startedAtMs &&
    a.end === b.end &&
    a.role === b.role &&
    a.image === b.image &&
    a.member === b.member &&
    isDeepStrictEqual(a.owningJob, b.owningJob) &&
    isDeepStrictEqual(a.gang, b.gang) &&
    isDeepStrictEqual(a.unit, b.unit) &&
    isDeepStrictEqual(a.topology, b.topology) &&
    isDeepStrictEqual(a.set, b.set) &&
    isDeepStrictEqual(a.domain, b.domain) &&
    isDeepStrictEqual(a.placeholder, b.placeholder) &&
    isDeepStrictEqual(a.obstacle, b.obstacle) &&
    isDeepStrictEqual(a.waiting, b.waiting)
  );
}
