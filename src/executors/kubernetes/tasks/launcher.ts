import { type ObjectMeta, type OwnerReference, PODS, type Pod } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { AllocatedLaunch, PodPreparation as Outcome, Pending } from "../../pods.ts";
import { BindInDoubt, bindPod } from "../binding/bind.ts";
import type { Securing } from "../binding/securing.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import { namesFor } from "../marks.ts";
import { createOrFind, inParallel, isInvalid, retryUntilDecided, WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { ensureParts } from "../swarms/assignment-file.ts";
import { memberObstacle } from "../swarms/member-pod.ts";
import { subdomainOf } from "../swarms/services.ts";
import type { JobClaims } from "./claims.ts";
import { claimsGpus, hasGpuClaim, withGpuClaim } from "./gpu-claim.ts";
import type { GroupNeeds } from "./group-needs.ts";
import { type ClaimNames, namespaceOf, taskDraft } from "./pod-draft.ts";
import { podOwners } from "./pod-owner.ts";
import type { Removal } from "./removal.ts";
import type { GangServices } from "./services.ts";
import { type SshKeys, withSshKey } from "./ssh-keys.ts";
import type { TrackedTask, Tracker } from "./tracker.ts";

export interface LauncherParts {
  readonly cache: ClusterCache;
  readonly tracker: Tracker;
  readonly removal: Removal;
  readonly needs: GroupNeeds;
  readonly claims: JobClaims;
  readonly services: GangServices;
  readonly sshKeys: SshKeys;
  readonly securing: Securing;
}

/** What a job's pods refer to. */
interface Surroundings {
  readonly claims: ClaimNames;
  readonly service: ObjectMeta | undefined;
  readonly ownerReferences: OwnerReference[];
}

/** Makes tasks' pods, checks them as they were admitted, and binds them. */
export class Launcher {
  /** For each task, the pod that has its volumes and devices, or is getting them. */
  readonly #secured = new WeakMap<TrackedTask, { readonly uid: string; isDone: boolean }>();

  constructor(
    private readonly session: ClusterSession,
    private readonly parts: LauncherParts,
  ) {}

  async prepare(tasks: readonly AllocatedLaunch[]): Promise<Outcome | Pending<Outcome>> {
    const { removal, needs } = this.parts;
    const [first] = tasks;
    if (!first) return { type: "ready" };
    let outcome: Outcome | undefined;
    try {
      outcome = await this.#makePods(first, tasks);
    } finally {
      if (outcome?.type !== "ready") await inParallel(tasks, ({ id }) => removal.discard(id));
    }
    if (outcome.type === "changed") needs.changed(first.jobId);
    else needs.settled(first.jobId);
    const pending = outcome.type === "ready" ? this.#secure(tasks) : undefined;
    if (!pending) return outcome;
    const giveUp = async (error: unknown): Promise<never> => {
      await inParallel(tasks, ({ id }) => removal.discard(id));
      throw error;
    };
    return { ...pending, outcome: pending.outcome.then(() => outcome, giveUp) };
  }

  async start(launch: AllocatedLaunch): Promise<void> {
    const { tracker, removal } = this.parts;
    const known = tracker.get(launch.id);
    if (known?.end) return tracker.repeatEnd(known);
    if (known?.isBound) return;
    const obstacle = memberObstacle(this.session, launch);
    if (obstacle) return removal.giveUp(launch, "Refused", obstacle);
    try {
      const outcome = known?.pod ? undefined : await this.#makePods(launch, [launch]);
      if (outcome?.type === "refused") return await removal.giveUp(launch, "Refused", outcome.message);
      if (outcome?.type === "changed") {
        this.session.report({ type: "needsChanged", jobId: launch.jobId });
        throw new Error("its pod needs something other than the room that was held for it");
      }
      const task = tracker.get(launch.id);
      const secured = task && this.#secured.get(task);
      const isKnown = secured !== undefined && secured.uid === task?.pod?.uid;
      if (isKnown && !secured.isDone) return;
      const pending = isKnown || task?.isBound ? undefined : this.#secure([launch]);
      if (pending && task) this.#bindOnceSecured(launch, task, pending);
      else await this.#bind(launch, task);
    } catch (error) {
      if (error instanceof BindInDoubt || this.session.signal.aborted) throw error;
      await removal.giveUp(launch, "Deferred", messageOf(error));
    }
  }

  #secure(launches: readonly AllocatedLaunch[]): Pending<void> | undefined {
    const { tracker, securing } = this.parts;
    const members = launches.flatMap(({ id, node, devices, storage }) => {
      const task = tracker.get(id);
      if (!task?.pod || task.isBound) return [];
      const state = { uid: task.pod.uid, isDone: false };
      this.#secured.set(task, state);
      return {
        node,
        devices,
        storage,
        state,
        view: () => (task.pod?.uid === state.uid && !task.end ? task.pod : undefined),
      };
    });
    const finish = (): void => {
      for (const { state } of members) state.isDone = true;
    };
    const pending = securing.secure(members);
    if (!pending) finish();
    return pending && { ...pending, outcome: pending.outcome.then(finish) };
  }

  /** The wait may be long, so `start` returns, and the task can be stopped meanwhile. */
  #bindOnceSecured(launch: AllocatedLaunch, task: TrackedTask, { message, outcome }: Pending<void>): void {
    const { tracker, removal } = this.parts;
    const { signal, report } = this.session;
    if (message) tracker.reportWait(task, { reason: "VolumeNotReady", message, stuck: false });
    const giveUp = async (error: unknown): Promise<void> => {
      if (error instanceof BindInDoubt) throw error;
      if (!signal.aborted && !task.end && task.deletedFor !== "stop")
        await removal.giveUp(launch, "Deferred", messageOf(error));
    };
    // Nobody is waiting to try again, so where it is not known what has become of the pod, a new connection finds out.
    outcome
      .then(() => this.#bind(launch, task))
      .catch(giveUp)
      .catch((error) => report({ type: "unreachable", message: messageOf(error) }));
  }

  async #makePods(first: AllocatedLaunch, tasks: readonly AllocatedLaunch[]): Promise<Outcome> {
    const { cache, needs, claims, services, sshKeys } = this.parts;
    const message = claims.whyGone(first);
    if (message) return { type: "refused", taskId: first.id, message };
    let culprit: { taskId: string; error: unknown } | undefined;
    let isChanged = false;
    try {
      const deadlineMs = Date.now() + WRITE_TIMEOUT_MS;
      const [service, names, ownerReferences] = await Promise.all([
        services.ensure(first, deadlineMs),
        claims.ensure(first, deadlineMs),
        podOwners(this.session, cache, namespaceOf(this.session, first)),
      ]);
      await sshKeys.ensure(first, service, deadlineMs);
      // A claim that has just been made may have to be bound first.
      if (names.size > 0 && !needs.isCurrent(first)) return { type: "changed" };
      await inParallel(tasks, async (task) => {
        const pod = await this.#makePod(task, { claims: names, service, ownerReferences }).catch((error) => {
          culprit ??= { taskId: task.id, error };
          throw error;
        });
        if (pod && !needs.accepts(task, pod)) isChanged = true;
      });
    } catch (error) {
      if (!isInvalid(error)) throw error;
      return { type: "refused", taskId: culprit?.taskId ?? first.id, message: error.message };
    }
    return isChanged ? { type: "changed" } : { type: "ready", rendezvous: first.rendezvous };
  }

  /** Makes or finds the task's pod. Returns undefined if the pod is past checking because it has been bound. */
  async #makePod(task: AllocatedLaunch, { claims, service, ownerReferences }: Surroundings): Promise<Pod | undefined> {
    const { session } = this;
    const { tracker, cache, removal } = this.parts;
    const deadlineMs = Date.now() + WRITE_TIMEOUT_MS;
    const known = tracker.get(task.id);
    if (known?.isBound || known?.end) return undefined;
    const subdomain = task.member ? subdomainOf(task.member.address) : service?.name;
    const { gpuResource } = session.options;
    const plain = taskDraft(session, task, claims, subdomain);
    const draft = claimsGpus(plain, task, gpuResource) ? withGpuClaim(plain, task, gpuResource) : plain;
    const earlier = known?.pod;
    if (earlier) {
      const found = await retryUntilDecided(session, deadlineMs, (options) =>
        session.client.find(PODS, earlier, options),
      );
      const isAlike = found?.spec.subdomain === subdomain && found && hasGpuClaim(found) === hasGpuClaim(draft);
      if (isAlike && !found.metadata.deletionTimestamp) return found;
      await removal.discard(task.id);
    }
    const { metadata, spec } = task.ssh && service ? withSshKey(draft, task.ssh, service) : draft;
    const isOurs = (found: Pod): boolean =>
      session.marks.taskOf(found.metadata) === task.id &&
      !found.metadata.deletionTimestamp &&
      !tracker.isDisowned(found.metadata.uid);
    for (const name of namesFor(task.id)) {
      const named = { metadata: { ...metadata, name, ownerReferences }, spec };
      const pod = await createOrFind(session, PODS, named, isOurs, deadlineMs);
      if (pod) return tracker.adopt(task, cache.viewOf(pod)).isBound ? undefined : pod;
    }
    throw new Error(`others have taken every name for its pod in namespace ${namespaceOf(session, task)}`);
  }

  async #bind(launch: AllocatedLaunch, task: TrackedTask | undefined): Promise<void> {
    if (task?.isBound) return;
    const { session } = this;
    const deadlineMs = Date.now() + WRITE_TIMEOUT_MS;
    const pod = task?.pod;
    if (!pod) throw new Error("its pod was deleted before it was bound");
    task.deletedFor = undefined;
    if (launch.member) await ensureParts(session, launch, pod, deadlineMs);
    const { obstacle } = this.parts.cache.assessor.refresh(pod.assessment);
    if (obstacle) throw new Error(obstacle.message);
    const result = await bindPod(session, pod, launch.node, deadlineMs, { tolerations: launch.tolerations });
    if (result === "gone") throw new Error("its pod was deleted before it was bound");
    if (task.pod?.uid === pod.uid) task.isBound = true;
    else if (!task.end) throw new Error("its pod was deleted as it was bound");
  }
}
