import { isDeepStrictEqual } from "node:util";
import type { GroupStatus, PodGroup } from "../../../../executors/pods.ts";
import { jobLifecycle } from "../../../../model/lifecycles/job.ts";
import type { Scheduler } from "../../../../scheduler/scheduler.ts";
import type { ObservedJob } from "../observed-job.ts";
import { hasPlaceholder } from "../placeholder/keeping.ts";
import { placeholderOf } from "../placeholder/plan.ts";
import { whyPodsWait } from "../waiting.ts";

/** Reports each PodGroup's status. The numbers in a reason always change, so it is renewed only if `isRefreshed`. */
export function showGroups(scheduler: Scheduler, job: ObservedJob, isRefreshed: boolean): void {
  const actions = job.cluster?.executor?.objects;
  const { objects, record } = job;
  if (!actions || !objects || job.state === "New" || record.deleteWhenDone) return;
  for (const group of objects.groups) {
    const before = objects.shown.get(group.ref.uid);
    const tasks = [...job.pods].filter(([, { gang }]) => isIn(group, gang?.name)).map(([task]) => task.record);
    const running = tasks.filter(({ startedAtMs }) => startedAtMs !== undefined).length;
    const succeeded = (record.tallies ?? []).reduce(
      (sum, each) => sum + (isIn(group, each.gang ?? group.gang) ? each.succeeded : 0),
      0,
    );
    const placed = tasks.filter(({ state }) => state === "Bound").length;
    const phase = phaseOf(job, group, placed + succeeded, running + succeeded);
    const waits = phase === "waiting" || (phase === "admitted" && tasks.length > 0);
    const isAsBefore = before?.why && before.phase === phase && !isRefreshed && job.state !== "Submitted";
    const why = !waits ? undefined : isAsBefore ? before.why : (group.obstacle ?? reasonOf(scheduler, job));
    const status = { phase, running, succeeded, failed: record.ended.Failed ?? 0, why };
    if (isDeepStrictEqual(status, before)) continue;
    objects.shown.set(group.ref.uid, status);
    actions.showGroup(group.ref.uid, status);
  }
}

/** A PodGroup whose pods are made in steps has a gang for each, which is named below its own. */
function isIn({ gang }: PodGroup, name: string | undefined): boolean {
  return name === gang || Boolean(name?.startsWith(`${gang}/`));
}

function phaseOf(job: ObservedJob, group: PodGroup, placed: number, running: number): GroupStatus["phase"] {
  const { state, placeholder } = job.record;
  if (jobLifecycle.isFinal(state)) return state === "Completed" ? "succeeded" : "failed";
  if (placed >= group.size) return running >= group.size ? "running" : "placed";
  if (state === "Submitted" || state === "Suspended" || group.obstacle) return "waiting";
  // An operator that is sent back to wait never makes the pods that would request the placeholder again.
  const isAdmitted = hasPlaceholder(job) || placeholder?.hasLapsed || job.isPlaced || !placeholderOf(job);
  return isAdmitted ? "admitted" : "waiting";
}

function reasonOf(scheduler: Scheduler, job: ObservedJob): GroupStatus["why"] {
  const { state } = job;
  const { reason, message = "" } =
    (state === "Submitted" || state === "Suspended" ? undefined : whyPodsWait(scheduler, job)) ?? job.record;
  return reason === undefined || reason === "Binding" ? undefined : { reason, message: message.slice(0, 1024) };
}
