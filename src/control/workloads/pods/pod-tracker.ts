import { isDeepStrictEqual } from "node:util";
import type { ObservedObject, ObservedPod, OwningJob } from "../../../executors/pods.ts";
import type { Catalog, LiveCluster } from "../../clusters/index.ts";
import { type Jobs, killJob, type LiveTask } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import { addPod, noteDeclaration, noteObject, redefine } from "./forming.ts";
import { newJob, termsFor } from "./new-job.ts";
import { isObserved, type ObservedJob } from "./observed-job.ts";
import { JobObjects } from "./owners/job-objects.ts";
import { LeftPods } from "./owners/left-pods.ts";
import { hasPlaceholder, releaseUnclaimed } from "./placeholder/keeping.ts";
import { endPodTask, updateTask } from "./pod-task.ts";
import { FirstNotices } from "./waiting.ts";

const MOST_CHILDREN = 1000;

export interface TrackerDeps extends Pick<Kernel, "committer" | "scheduler"> {
  readonly jobs: Jobs;
  readonly catalog: Catalog;
}

/** The pods and objects of one cluster that others made for Muster to place, and the jobs that they form. */
export class PodTracker {
  /** Jobs are kept by namespace and key, so that nothing joins a job of another namespace by naming its UID. */
  readonly #jobs = new Map<string, ObservedJob>();
  /** These three maps are keyed by UID. */
  readonly #tasks = new Map<string, LiveTask>();
  readonly #objects = new Map<string, ObservedObject>();
  readonly #jobsOfObjects = new Map<string, ObservedJob>();
  /** PodGroups that no job has, by key. One outlives its job, and joins the next of its pods. */
  readonly #idleGroups = new Map<string, Set<string>>();
  readonly #firstNotices = new FirstNotices();
  readonly left: LeftPods;

  constructor(
    private readonly deps: TrackerDeps,
    private readonly cluster: LiveCluster,
  ) {
    this.left = new LeftPods(deps, cluster);
    for (const job of deps.jobs.on(cluster.name).filter(isObserved)) this.adopt(job);
  }

  adopt(job: ObservedJob): void {
    if (!job.isEnding || job.awaitsObject) this.#jobs.set(namespaced(job.source.namespace, job.source.key), job);
    for (const task of job.tasks) this.#tasks.set(task.record.pod?.id ?? "", task);
    for (const { uid } of job.record.objects ?? []) this.#jobsOfObjects.set(uid, job);
  }

  /** The cluster has been read anew, and all of its objects and pods are about to be seen again. */
  reset(): void {
    this.#objects.clear();
    this.#idleGroups.clear();
    this.left.clear();
    for (const job of this.deps.jobs.on(this.cluster.name).filter(isObserved)) {
      for (const { ref } of job.objects?.groups ?? []) this.#jobsOfObjects.delete(ref.uid);
      job.objects = job.source.name === undefined ? undefined : new JobObjects();
      job.operation = undefined;
    }
  }

  /** A pod that has ended before it is first seen is history already, or was never Muster's. */
  see(pod: ObservedPod): void {
    const known = this.#tasks.get(pod.id);
    this.left.drop(pod.id);
    // A pod that was given up by force and is still there takes resources, so it is seen anew.
    const task = known?.job.tasks.has(known) ? known : pod.end ? undefined : this.#add(pod);
    if (pod.end) this.#tasks.delete(pod.id);
    const job = task?.job;
    if (!task || !isObserved(job)) return;
    if (task === known && this.#redeclare(job, task, pod)) return;
    noteDeclaration(job, pod);
    updateTask(job, task, pod);
  }

  /** The pod was deleted while the cluster could not be reached. */
  lose(podId: string): void {
    const task = this.#tasks.get(podId);
    this.#tasks.delete(podId);
    if (task && isObserved(task.job)) this.#cutShort(task.job, task, "its pod was deleted out of sight");
  }

  seeObject(object: ObservedObject): void {
    const { ref, owningJob, isDormant } = object;
    const before = this.#objects.get(ref.uid);
    this.#objects.set(ref.uid, object);
    if (before?.type === "group") this.#setIdle(before, false);
    const old = this.#jobsOfObjects.get(ref.uid);
    const moved = old?.mayBeRedeclared && old.source.key !== owningJob.key ? old : undefined;
    if (moved) this.#detach(moved, ref.uid);
    // A PodGroup has had its job once that has ended, whatever its status says yet.
    const mayForm = !isDormant && (object.type === "owner" || ((!before || moved) && !this.#isOwnerOver(owningJob)));
    const job =
      (moved ? undefined : old) ??
      this.#jobFor(object) ??
      (mayForm ? this.#newJob(ref.namespace, owningJob) : undefined);
    if (!job) return this.#setIdle(object, true);
    if (moved) this.#passOnPlaceholder(moved, job);
    this.#attach(job, object);
    for (const pod of isDormant || before?.isDormant === false ? [] : this.left.of(ref.uid)) this.see(pod);
  }

  loseObject(id: string, isOthers = false): void {
    const [object, job] = [this.#objects.get(id), this.#jobsOfObjects.get(id)];
    this.#objects.delete(id);
    if (object) this.#setIdle(object, false);
    if (!job) return;
    if (isOthers) return this.#detach(job, id);
    job.objects?.gone.add(id);
    job.touch();
  }

  /** Until a job has begun, its first pod defines it, or else its objects do. Returns whether it was formed anew. */
  review(job: ObservedJob, pod: ObservedPod | undefined = job.pods.values().next().value): boolean {
    const lead = pod?.owningJob ?? job.objects?.owningJob;
    if (!lead || !job.mayBeRedeclared) return false;
    // A job that an object formed learns whose it is only from its first pod.
    if (lead.person && !job.definition.person) job.revise({ ...job.definition, person: lead.person });
    const { queue, ...terms } = termsFor(this.deps.catalog, job.source, lead, job.definition.byUser);
    const isAsFormed = queue === job.spec.queue && (pod !== undefined || lead.name === job.record.name);
    // A job's name and queue are fixed, and its children know it by its id.
    if (isAsFormed || job.record.children) redefine(job, terms);
    else this.#formAnew(job, lead, pod);
    return job.isEnding;
  }

  /** The job's objects have ended, and the pods that they leave are theirs to delete. */
  leavePods(job: ObservedJob): void {
    for (const task of [...job.tasks]) {
      const pod = job.pods.get(task);
      const { node, state } = task.record;
      this.#tasks.delete(task.record.pod?.id ?? "");
      this.#cutShort(job, task, `its ${job.source.kind} ended before it did`);
      if (pod) this.left.keep(state === "Bound" ? { ...pod, node } : pod);
    }
  }

  /** The job has ended. Any of its objects that could not be stopped goes on, as a new job. */
  forget(job: ObservedJob): void {
    const at = namespaced(job.source.namespace, job.source.key);
    if (this.#jobs.get(at) === job) this.#jobs.delete(at);
    const ids = [...(job.record.objects?.map(({ uid }) => uid) ?? []), ...(job.objects?.seen.keys() ?? [])];
    for (const id of ids) {
      if (this.#jobsOfObjects.get(id) !== job) continue;
      const object = this.#objects.get(id);
      this.#jobsOfObjects.delete(id);
      if (object?.type === "group") this.#setIdle(object, true);
      else if (object && !object.isDormant) for (const pod of this.left.of(id)) this.see(pod);
    }
  }

  /** Whether a label or annotation has been put right on a pod, and its job has been formed anew for that. */
  #redeclare(job: ObservedJob, task: LiveTask, pod: ObservedPod): boolean {
    if (pod.node !== undefined || pod.end || !job.mayBeRedeclared) return false;
    const before = job.pods.get(task)?.owningJob;
    // After a restart there is nothing to compare with, but a job is as its first pod says.
    if (before ? isDeepStrictEqual(before, pod.owningJob) : job.tasks.values().next().value !== task) return false;
    if (pod.owningJob.key === job.source.key) return this.review(job, pod);
    this.#formAnew(job, pod.owningJob, pod);
    return true;
  }

  /** Ends the job and leaves its pods and objects alone. They are seen again, the pod that has changed first. */
  #formAnew(job: ObservedJob, lead: OwningJob, changed: ObservedPod | undefined): void {
    const others = [...job.pods.values()].filter(({ id }) => id !== changed?.id);
    const objects = [...(job.objects?.seen.keys() ?? [])].flatMap((id) => this.#objects.get(id) ?? []);
    const message = `what ${changed?.name ?? job.record.name} declares has changed, so its pods form a new job`;
    for (const task of [...job.tasks]) this.#cutShort(job, task, message);
    for (const { ref } of objects) this.#jobsOfObjects.delete(ref.uid);
    this.#dissolve(job, message);
    for (const object of objects) {
      const owningJob = object.owningJob.key === lead.key ? lead : object.owningJob;
      const next =
        this.#jobCalled(job.source.namespace, owningJob.key) ?? this.#newJob(job.source.namespace, owningJob);
      this.#passOnPlaceholder(job, next);
      this.#attach(next, object);
    }
    for (const pod of changed ? [changed, ...others] : others) this.see(pod);
  }

  /** A job that is ending takes no new pod: were a replacement deleted with the rest, its owner would make another. */
  #jobCalled(namespace: string, key: string): ObservedJob | undefined {
    const job = this.#jobs.get(namespaced(namespace, key));
    return job && (!job.isEnding || job.awaitsObject) ? job : undefined;
  }

  /** A job that a PodGroup formed for an owner that is over would take it for suspended, and would never end. */
  #isOwnerOver({ ownerId = "", isFollowed }: OwningJob): boolean {
    if (!isFollowed) return false;
    return this.#objects.get(ownerId)?.isDormant === true || this.#jobsOfObjects.get(ownerId)?.isEnding === true;
  }

  /** An object that ended long ago has no say in a later job of the same gang. */
  #jobFor({ type, ref, owningJob, isDormant }: ObservedObject): ObservedJob | undefined {
    const job = this.#jobCalled(ref.namespace, owningJob.key);
    return type === "group" || !isDormant || job?.awaitsObject || job?.source.ownerId === ref.uid ? job : undefined;
  }

  /** Ends a job that was formed wrongly. One that never had a pod was only a first guess, and leaves no record. */
  #dissolve(job: ObservedJob, message: string): void {
    const parent = this.deps.jobs.get(job.record.parent ?? "");
    const deleteWhenDone = job.record.lastAttempt === 0 || undefined;
    releaseUnclaimed(this.deps.scheduler, job);
    job.objects = undefined;
    job.update({ objects: undefined, leavesObjects: true, deleteWhenDone });
    if (deleteWhenDone && isObserved(parent))
      parent.update({ children: parent.record.children?.filter((id) => id !== job.id) });
    killJob(job, { reason: "Redeclared", message });
  }

  #passOnPlaceholder(from: ObservedJob, to: ObservedJob): void {
    if (hasPlaceholder(from) && from.isEnding && from.record.queue === to.record.queue)
      to.update({ placeholder: to.record.placeholder ?? from.record.placeholder });
  }

  #attach(job: ObservedJob, object: ObservedObject): void {
    this.#jobsOfObjects.set(object.ref.uid, job);
    noteObject(job, object);
    const parent = job.record.parent ? undefined : this.#parentOf(object);
    if (!parent || parent === job) return;
    job.update({ parent: parent.id });
    // A schedule makes children for ever, so it forgets the oldest of those that have ended.
    const isKept = (id: string, at: number, all: string[]): boolean =>
      at >= all.length - MOST_CHILDREN || this.deps.jobs.get(id) !== undefined;
    parent.update({ children: [...(parent.record.children ?? []), job.id].filter(isKept) });
  }

  #parentOf(object: ObservedObject | undefined): ObservedJob | undefined {
    const key = object?.type === "owner" ? object.parent : undefined;
    return object && key !== undefined ? this.#jobs.get(namespaced(object.ref.namespace, key)) : undefined;
  }

  #detach(job: ObservedJob, id: string): void {
    this.#jobsOfObjects.delete(id);
    job.objects?.seen.delete(id);
    job.update({ objects: job.record.objects?.filter(({ uid }) => uid !== id) });
    if (job.objects?.seen.size === 0 && job.tasks.size === 0) this.#dissolve(job, "its object is not this job's");
    else job.touch();
  }

  #setIdle({ type, ref, owningJob: { key } }: ObservedObject, isIdle: boolean): void {
    if (type !== "group") return;
    const ids = this.#idleGroups.get(key) ?? new Set();
    ids[isIdle ? "add" : "delete"](ref.uid);
    if (ids.size > 0) this.#idleGroups.set(key, ids);
    else this.#idleGroups.delete(key);
  }

  #add(pod: ObservedPod): LiveTask | undefined {
    const { key, ownerId = "", isFollowed } = pod.owningJob;
    const owner = isFollowed ? this.#objects.get(ownerId) : undefined;
    // The pod's owner may have come in this same turn, and the first pod settles the job's name.
    const early = owner && this.#jobsOfObjects.get(ownerId);
    if (early?.record.lastAttempt === 0) this.review(early);
    const ofOwner = isFollowed ? this.#jobsOfObjects.get(ownerId) : undefined;
    if (isFollowed && (!owner || owner.isDormant || ofOwner?.isEnding)) return void this.left.keep(pod);
    const known = ofOwner ?? this.#jobCalled(pod.namespace, key);
    if (known?.record.lastAttempt === 0 && this.review(known, pod)) return undefined;
    const job = known ?? this.#newJob(pod.namespace, pod.owningJob);
    if (owner && !ofOwner) this.#attach(job, owner);
    this.#firstNotices.schedule(job, pod);
    const task = addPod(this.deps.catalog, job, pod);
    this.#tasks.set(pod.id, task);
    return task;
  }

  #newJob(namespace: string, owningJob: OwningJob): ObservedJob {
    const parent = this.#parentOf(this.#objects.get(owningJob.ownerId ?? ""));
    const job = newJob(this.deps.jobs, this.deps.catalog, { cluster: this.cluster.name, namespace }, owningJob, parent);
    this.#jobs.set(namespaced(namespace, owningJob.key), job);
    for (const group of [...(this.#idleGroups.get(owningJob.key) ?? [])].flatMap((id) => this.#objects.get(id) ?? [])) {
      this.#setIdle(group, false);
      this.#attach(job, group);
    }
    return job;
  }

  #cutShort(job: ObservedJob, task: LiveTask, message: string): void {
    endPodTask(job, task, { reason: "Evicted", message, atMs: job.nowMs });
  }
}

function namespaced(namespace: string, key: string): string {
  return `${namespace} ${key}`;
}

/** Each cluster's tracker. A cluster that is deleted and added again gets a new one. */
export class PodTrackers {
  readonly #byCluster = new WeakMap<LiveCluster, PodTracker>();

  constructor(private readonly deps: TrackerDeps) {}

  of(cluster: LiveCluster): PodTracker {
    const tracker = this.#byCluster.get(cluster) ?? new PodTracker(this.deps, cluster);
    this.#byCluster.set(cluster, tracker);
    return tracker;
  }

  ofJob({ cluster }: ObservedJob): PodTracker | undefined {
    return cluster && this.of(cluster);
  }
}
