// Where reconciling a job meets the joint protocol.
import { jobLifecycle } from "../../../model/lifecycles/job.ts";
import type { IsDue } from "../../jobs/deadlines.ts";
import type { LiveJob } from "../../jobs/live-job.ts";
import type { World } from "../../world.ts";
import { orderFor } from "./attempts.ts";
import { offerTo } from "./definition.ts";
import { stepHost } from "./host.ts";
import { reportOf, stepMember } from "./member.ts";
import { abandonMirrored, addCounts, countsAt } from "./summaries.ts";

/** Says whether the job may take its ordinary step too, as any that is not joint may. */
export function stepJoint(world: World, job: LiveJob, isDue: IsDue): boolean {
  const { joint, part } = job.definition;
  if (joint) return stepHost(world, job, isDue);
  return part ? stepMember(world, job, part.host, isDue) : true;
}

/** Tells the other side how the job stands now. A host also counts the members' tasks in with its own. */
export function shareJoint(world: World, job: LiveJob): void {
  const { record, definition } = job;
  if (definition.part && !record.part?.isDetached) world.parties?.report(job, reportOf(world, job));
  if (!record.joint) return;
  const { members, revision } = record.joint;
  const hasEnded = jobLifecycle.isFinal(job.state);
  record.joint.ownCounts = record.tasks;
  for (const member of members) {
    const { party, isGone } = member;
    member.counts = countsAt(job, member);
    record.tasks = addCounts(record.tasks, member.counts);
    if (hasEnded) abandonMirrored(world, member);
    const terms = { revision, offer: offerTo(party, record.name, definition), order: orderFor(world, job, party) };
    if (!isGone) world.parties?.send(party, job.id, hasEnded ? undefined : terms);
  }
}
