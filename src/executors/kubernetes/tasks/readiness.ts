import { PODS } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Controller } from "../../../runtime/controller.ts";
import { controllerIn } from "../background.ts";
import type { ClusterSession } from "../session.ts";
import type { TrackedTask, Tracker } from "./tracker.ts";

/**
 * Finds out when a task that other groups wait for has all of its containers ready. The cache does not keep that of a
 * job's pods, so such a pod is read each time that it changes, from its start until it is ready.
 */
export class AwaitedTasks {
  readonly #checks: Controller<TrackedTask>;

  constructor(session: ClusterSession, tracker: Tracker) {
    this.#checks = controllerIn(session, {
      workers: 8,
      backoff: { firstMs: 250, longestMs: 10_000 },
      reconcile: async (task) => {
        const pod = isUnready(task) && task.pod ? await session.client.find(PODS, task.pod) : undefined;
        if (pod?.status?.containerStatuses?.every(({ ready }) => ready)) tracker.reportReadiness(task, true);
      },
      onError: ({ id }, error) => session.log.warn({ id, cause: messageOf(error) }, "cannot tell if a pod is ready"),
    });
  }

  changed(task: TrackedTask): void {
    if (isUnready(task)) this.#checks.add(task);
  }
}

/** The watch itself tells when a swarm's member is ready. */
function isUnready({ isReady, pod, end }: TrackedTask): boolean {
  return isReady === false && pod?.isReady === undefined && !end;
}
