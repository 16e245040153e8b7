// A swarm from a backup may have been changed or deleted since, and its members may hold items that are not on record.
// Unless they run just as the backup has them, they are left as they are until a person says that the swarm is wanted.
// Then all of them are stopped before any is started, so that no item has two owners.

import type { LiveJob } from "../../jobs/index.ts";
import type { Restore } from "../../restore/index.ts";
import type { LiveSwarm } from "./live-swarm.ts";

/** Returns whether the swarm must start nothing and move no item yet. */
export function stepRestoredSwarm(restore: Restore, swarm: LiveSwarm): boolean {
  const { job } = swarm;
  const { record } = job;
  if (record.restored === undefined) return false;
  const isKnown = job.state !== "Recovering" && restore.unreadFor(job).length === 0;
  if (isKnown && record.restored === "released") {
    for (const task of [...job.tasks]) task.stop("Handover", "the database was restored");
  }
  const isClear =
    record.restored === "released"
      ? job.tasks.size === 0 && swarm.members.every(({ task }) => !task)
      : runsAsRecorded(swarm);
  if (!(isKnown && isClear) && !swarm.isBeingDeleted) return true;
  job.update({ restored: undefined });
  return false;
}

export function releaseSwarm(job: LiveJob): void {
  if (job.record.restored !== undefined) job.update({ restored: "released" });
}

/** A member that is not live keeps the items that it was started with. */
function runsAsRecorded({ job, wanted }: LiveSwarm): boolean {
  const runs = wanted.every(({ task, isLive }) => task?.state === "Bound" && !isLive);
  return job.record.restored === "held" && wanted.length > 0 && runs;
}
