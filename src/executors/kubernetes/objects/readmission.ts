import { messageOf } from "../../../model/errors.ts";
import { controllerIn } from "../background.ts";
import type { ClusterSession } from "../session.ts";
import type { ObjectCache } from "./object-cache.ts";

/**
 * The tries take about eight minutes, in which the cluster can find the webhook again. A job that is still suspended
 * after that is not Muster's.
 */
const MOST_TRIES = 10;

/**
 * Brings before the admission webhook the jobs for Kueue that were made suspended while it could not be called. An
 * empty patch does that, so the webhook's rules decide, and a cluster that does not call it sees no change.
 */
export function readmitJobs(session: ClusterSession, cache: ObjectCache): void {
  const { client, log } = session;
  const tries = new Map<string, number>();
  const controller = controllerIn<string>(session, {
    workers: 2,
    backoff: { firstMs: 1000, longestMs: 300_000 },
    async reconcile(uid) {
      const [view, tried = 0] = [cache.get(uid), tries.get(uid)];
      if (view?.type !== "job" || !view.isLeftSuspended) return void tries.delete(uid);
      const kind = cache.followerOf(view.ref)?.kind;
      if (!kind || tried >= MOST_TRIES) return;
      tries.set(uid, tried + 1);
      const { metadata } = await client.patch(kind, view.ref, {}, { background: true });
      if (metadata.generation === 1) throw new Error("the webhook has left it as it was");
    },
    onError: (id, error) => log.debug({ id, cause: messageOf(error) }, "a job for Kueue is still suspended"),
  });
  cache.observe((view) => {
    if (view.type === "job" && view.isLeftSuspended) controller.add(view.ref.uid);
  });
}
