import { CLAIMS, type Kind, type KubeObject, PODS, SERVICES } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Controller } from "../../../runtime/controller.ts";
import type { TaskRef } from "../../contract.ts";
import { controllerIn } from "../background.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { End } from "../cache/progress.ts";
import { SIDECAR } from "../files/sidecar.ts";
import type { LogKeeper } from "../logs/keeper.ts";
import { inParallel, retryUntilDecided, WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { graceSeconds } from "./pod-draft.ts";
import type { Tracker } from "./tracker.ts";

interface TaskPod {
  readonly task: TaskRef;
  readonly pod: PodView;
}

const RETRY = { firstMs: 250, longestMs: 60_000 };

/** Every way in which Muster deletes what it has made for a task. */
export class Removal {
  /** Pods that are of no more use, though their jobs may go on. */
  readonly #spent: Controller<TaskPod>;
  /** Pods that stay until they are collected. Their nodes may go sooner, so their logs are saved early. */
  readonly #finished: Controller<TaskPod>;

  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ClusterCache,
    private readonly tracker: Tracker,
    private readonly logs: LogKeeper,
  ) {
    const controller = (workers: number, reconcile: (item: TaskPod) => Promise<void>): Controller<TaskPod> => {
      const onError = ({ task }: TaskPod, error: unknown): void =>
        session.log.warn({ id: task.id, cause: messageOf(error) }, "cannot delete a pod");
      return controllerIn(session, { backoff: RETRY, workers, reconcile, onError });
    };
    this.#spent = controller(16, async ({ task, pod }) => {
      await logs.save(task, pod);
      await session.client.delete(PODS, pod);
    });
    this.#finished = controller(4, async ({ task, pod }) => {
      if (tracker.get(task.id)?.pod) await logs.save(task, pod);
    });
  }

  /** Deletes a task's pod if it was never bound. The task does not end, and can be given another pod. */
  async discard(taskId: string): Promise<void> {
    const task = this.tracker.get(taskId);
    const pod = task?.pod;
    if (!pod || task.isBound) return;
    this.tracker.disown(task);
    try {
      await retryUntilDecided(this.session, Date.now() + WRITE_TIMEOUT_MS, (options) =>
        this.session.client.delete(PODS, pod, options),
      );
    } catch (error) {
      this.tracker.reclaim(task, pod);
      throw error;
    }
  }

  /** Ends a task that could not be bound. */
  giveUp(ref: TaskRef, reason: "Deferred" | "Refused", message: string): Promise<void> {
    const end = { reason, message, atMs: Date.now() };
    return this.#endTask(ref, end, end, 1);
  }

  stop(ref: TaskRef, gracePeriodMs: number): Promise<void> {
    const end = { reason: "Lost", message: "it was stopped before it started", atMs: Date.now() } as const;
    return this.#endTask(ref, "stop", end, graceSeconds(gracePeriodMs));
  }

  /** Called once the task's end is stored, when it is safe to delete a pod that is in the way. */
  forget(taskId: string): void {
    const task = this.tracker.get(taskId);
    if (!task?.end) return;
    const { pod, end, isForgotten } = task;
    this.tracker.forget(task);
    if (!pod || isForgotten) return;
    const isDeferred = end.reason === "Deferred";
    if (isDeferred) this.tracker.disown(task);
    if (pod.isTerminating) return;
    // If the pod has not finished, containers from its template or from a webhook would run for ever. A swarm never
    // ends, so its members' pods would never be collected.
    const runsOn = !pod.progress.isFinished && !endsByItself(pod);
    (isDeferred || runsOn || pod.isReady !== undefined ? this.#spent : this.#finished).add({ task, pod });
  }

  /**
   * Deletes all that was made for a job. It lists from the API server, since the cache may lack what was made a moment
   * ago.
   */
  async collect(jobId: string, keepLogs: boolean): Promise<void> {
    const { client, marks } = this.session;
    const labelSelector = marks.selector(jobId);
    const removeAll = async (kind: Kind<KubeObject>): Promise<void> => {
      const objects = await client.list(kind, { labelSelector });
      await inParallel(objects, ({ metadata }) => client.delete(kind, metadata));
    };
    for (const task of this.tracker.values()) if (task.jobId === jobId) this.tracker.forget(task);

    const pods = (await client.list(PODS, { labelSelector })).map((pod) => this.cache.viewOf(pod));
    const silentNodes = new Set<string | undefined>();
    await inParallel(
      pods.filter(({ origin }) => origin.type !== "other"),
      async (pod) => {
        const task = pod.origin.type === "task" ? { id: pod.origin.taskId, jobId } : undefined;
        const isWorthAsking = task && keepLogs && !silentNodes.has(pod.node);
        if (isWorthAsking && (await this.logs.save(task, pod)) === "silent") silentNodes.add(pod.node);
        await client.delete(PODS, pod);
      },
      16,
    );
    await Promise.all([removeAll(SERVICES), removeAll(CLAIMS)]);
  }

  async #endTask(ref: TaskRef, cause: "stop" | End, ifNeverBound: End, gracePeriodSeconds: number): Promise<void> {
    const { client } = this.session;
    const task = this.tracker.get(ref.id);
    const pod = task?.pod;
    if (task?.end || !pod) return this.tracker.end(ref, ifNeverBound);
    task.deletedFor = cause;
    if (task.isBound) await this.logs.follow(task, pod);
    // A pod with outputs has a longer grace period of its own, and its sidecar enforces the task's.
    await client.delete(PODS, pod, pod.sidecar?.holdsOutputs ? {} : { gracePeriodSeconds });
    // A bind that got no answer may have happened. Then the pod has a grace period, and the watch shows its end.
    if (!task.isBound && (await client.find(PODS, pod))?.spec.nodeName) task.isBound = true;
    if (task.isBound) return;
    this.tracker.disown(task);
    this.tracker.end(ref, ifNeverBound);
  }
}

/** Whether nothing but the sidecar runs, which ends once the pod's outputs have been saved. */
function endsByItself({ sidecar, containers, progress }: PodView): boolean {
  return sidecar !== undefined && containers.every((name) => name === SIDECAR || progress.logs?.get(name) === "closed");
}
