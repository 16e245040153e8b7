import { EVENTS } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { ClusterSession } from "../session.ts";
import type { TrackedTask, Tracker } from "./tracker.ts";

const EVERY_MS = 5_000;

/**
 * Looks for tasks whose volumes cannot be mounted, until the session ends. The kubelet says so only in Events, and
 * a watch on those would cost the API server more than asking now and then about pods that are slow to start.
 */
export async function watchMounts(session: ClusterSession, tracker: Tracker): Promise<void> {
  let before = new Set<TrackedTask>();
  for (;;) {
    await sleep(systemClock, EVERY_MS, session.signal);
    if (session.signal.aborted) return;
    const creating = [...tracker.values()].filter(isCreating);
    const slow = creating.filter((task) => before.has(task));
    before = new Set(creating);
    for (const namespace of new Set(slow.map(({ pod }) => pod?.namespace))) {
      const tasks = slow.filter(({ pod }) => pod?.namespace === namespace);
      await check(session, tracker, namespace, tasks).catch((error) =>
        session.log.debug({ namespace, cause: messageOf(error) }, "cannot look for failed mounts"),
      );
    }
  }
}

async function check(
  session: ClusterSession,
  tracker: Tracker,
  namespace: string | undefined,
  tasks: TrackedTask[],
): Promise<void> {
  const messages = async (reason: string): Promise<Map<string | undefined, string | undefined>> => {
    const events = await session.client.list(EVENTS, { namespace, fieldSelector: `reason=${reason}` });
    events.sort((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? ""));
    return new Map(events.map(({ involvedObject, message }) => [involvedObject.uid, message]));
  };
  const failures = await messages("FailedMount");
  if (!tasks.some(({ pod, waiting }) => failures.has(pod?.uid) || waiting?.reason === "FailedMount")) return;
  // Images are pulled after the mounts, and a large one must not be taken for a failure that has passed.
  const pulls = await messages("Pulling");
  for (const task of tasks.filter(isCreating)) {
    const message = pulls.has(task.pod?.uid) ? undefined : failures.get(task.pod?.uid);
    tracker.reportWait(task, message ? { reason: "FailedMount", message, stuck: true } : task.pod?.progress.waiting);
  }
}

/** Once any of its containers has run, its volumes are mounted. */
function isCreating({ pod, end }: TrackedTask): boolean {
  return !end && pod?.progress.waiting?.stuck === false && !pod.progress.logs?.size;
}
