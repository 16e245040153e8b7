import { PODS } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import type { Controller } from "../../../runtime/controller.ts";
import { controllerIn } from "../background.ts";
import type { PodView } from "../cache/pod-view.ts";
import { execInPod } from "../exec.ts";
import { SPARE_IMAGE_ANNOTATION } from "../marks.ts";
import type { ClusterSession } from "../session.ts";
import type { TrackedTask, Tracker } from "../tasks/tracker.ts";
import { IS_STALLED_SCRIPT, SIDECAR, SIGNS, shell, untilThereIs } from "./sidecar.ts";

const RETRY = { firstMs: 250, longestMs: 30_000 };
const STALL_CHECK_EVERY_MS = 10_000;

type News = "filesWanted" | "outputsReady";

/** Follows the sidecars of tasks' pods, and reports when one wants its files or has its outputs ready. */
export class Sidecars {
  readonly #told = new WeakMap<TrackedTask, News>();
  readonly #imageChanges: Controller<TrackedTask>;
  readonly #endings: Controller<TrackedTask>;
  readonly #stallChecks: Controller<TrackedTask>;

  constructor(
    private readonly session: ClusterSession,
    tracker: Tracker,
  ) {
    this.#imageChanges = controllerIn(session, {
      workers: 8,
      backoff: RETRY,
      reconcile: ({ pod }) => this.#changeImage(pod),
      onError(task, error) {
        const message = `its image has no sh or tar, and its sidecar could not be given another: ${messageOf(error)}`;
        tracker.reportWait(task, { reason: "FilesNotSent", message, stuck: true });
      },
    });
    this.#endings = controllerIn(session, {
      workers: 256,
      backoff: RETRY,
      reconcile: (task) => this.#awaitEnd(task),
      onError: ({ id }, error) => session.log.debug({ id, cause: messageOf(error) }, "cannot tell if a task has ended"),
    });
    this.#stallChecks = controllerIn(session, {
      workers: 32,
      backoff: RETRY,
      reconcile: (task) => this.#deleteIfStalled(task),
      onError: ({ id }, error) => session.log.debug({ id, cause: messageOf(error) }, "cannot tell if a pod is stalled"),
    });
  }

  changed(task: TrackedTask): void {
    const { pod } = task;
    if (!pod?.sidecar) return;
    if (holdsOutputs(pod) && pod.progress.logs?.get(MAIN_CONTAINER) === "closed") this.#tell(task, "outputsReady");
    else if (pod.isTerminating) this.#endings.add(task);
    else if (pod.sidecar.state === "lacksTools") this.#imageChanges.add(task);
    else if (pod.sidecar.state === "awaitsFiles") this.#tell(task, "filesWanted");
    else this.#told.delete(task);
  }

  /** A container's image may be changed in a pod that exists, and the kubelet then starts a sidecar anew. */
  async #changeImage(pod: PodView | undefined): Promise<void> {
    if (pod?.sidecar?.state !== "lacksTools") return;
    const { sidecarImage: image } = this.session.options;
    const metadata = { annotations: { [SPARE_IMAGE_ANNOTATION]: image } };
    const spec = { initContainers: [{ name: SIDECAR, image }] };
    await this.session.client.patch(PODS, pod, { metadata, spec }, { type: "strategic" });
  }

  /** A kubelet says nothing more of a pod that it is stopping until all of it has stopped, so the sidecar is asked. */
  async #awaitEnd(task: TrackedTask): Promise<void> {
    const { pod } = task;
    if (!pod || !holdsOutputs(pod) || this.#told.get(task) === "outputsReady") return;
    const exitCode = await this.#run(pod, untilThereIs(SIGNS.ended));
    if (exitCode !== 0) throw new Error(`the wait ended with code ${exitCode}`);
    this.#tell(task, "outputsReady");
    this.#stallChecks.addAfter(task, STALL_CHECK_EVERY_MS);
  }

  /**
   * A kubelet that gets an error when it stops the main container, as it may if that has just exited, leaves the sidecar
   * to the end of the grace period. That includes the `outputsTimeout`, so the pod would hold its resources for hours.
   */
  async #deleteIfStalled(task: TrackedTask): Promise<void> {
    const { pod } = task;
    if (!pod || !holdsOutputs(pod)) return;
    if ((await this.#run(pod, IS_STALLED_SCRIPT)) !== 0) return this.#stallChecks.addAfter(task, STALL_CHECK_EVERY_MS);
    await this.session.client.delete(PODS, pod, { gracePeriodSeconds: 0 });
  }

  #run(pod: PodView, script: string): Promise<number> {
    const { session } = this;
    const options = { command: shell(script), container: SIDECAR, input: [], signal: session.signal };
    return execInPod(session, pod, { ...options, output() {} });
  }

  #tell(task: TrackedTask, type: News): void {
    if (this.#told.get(task) === type) return;
    this.#told.set(task, type);
    this.session.report({ type, taskId: task.id });
  }
}

export function holdsOutputs({ sidecar, progress }: PodView): boolean {
  return sidecar?.holdsOutputs === true && progress.logs?.get(SIDECAR) === "open";
}
