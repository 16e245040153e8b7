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
import { SIDECAR, SIGNS, shell, untilThereIs } from "./sidecar.ts";

const RETRY = { firstMs: 250, longestMs: 30_000 };

type News = "filesWanted" | "outputsReady";

/** Follows the sidecars of tasks' pods, and reports when one wants its files or has its outputs ready. */
export class Sidecars {
  readonly #told = new WeakMap<TrackedTask, News>();
  readonly #imageChanges: Controller<TrackedTask>;
  readonly #endings: Controller<TrackedTask>;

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
    const command = shell(untilThereIs(SIGNS.ended));
    const { signal } = this.session;
    const exitCode = await execInPod(this.session, pod, {
      command,
      container: SIDECAR,
      input: [],
      output() {},
      signal,
    });
    if (exitCode !== 0) throw new Error(`the wait ended with code ${exitCode}`);
    this.#tell(task, "outputsReady");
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
