import { statusFor } from "../../access/index.ts";
import { type DemandDeps, resumeTasks, updateDemand, type Workload } from "../../jobs/index.ts";
import { allocateMembers } from "./allocations.ts";
import { conditionOf } from "./condition.ts";
import { asMember, swarmSpecOf } from "./launch.ts";
import type { SwarmJob } from "./live-swarm.ts";
import { noteReadiness } from "./member-tasks.ts";
import { memberAbsence } from "./requests/absence.ts";
import { releaseSwarm } from "./restored.ts";
import { type SwarmStepDeps, stepSwarm } from "./step.ts";

/** The job whose tasks are a swarm's members. It gets them placed, and the swarm decides all else. */
export function swarmWorkload(deps: SwarmStepDeps & DemandDeps): Workload<SwarmJob> {
  const { swarms, scheduler, jobs } = deps;
  return {
    reconcile(job, isDue) {
      stepSwarm(deps, swarms.of(job), isDue);
      updateDemand(deps, job);
    },
    placed: (job, placements) => allocateMembers(swarms.of(job), placements),
    reconnected: resumeTasks,
    // A member that is only being restarted takes its allocation back in the swarm's next step.
    taskEnded: ({ job }) => jobs.touchFirst(job),
    // A swarm stays until it is deleted.
    dependencyFailed: (job, { reason, message }) =>
      job.note("Waiting", { reason, message: `${message}; delete the swarm, and apply it again` }),
    released: releaseSwarm,
    makesOwnTasks: true,
    terms: () => ({ endless: true }),
    groupSpec: (job, group) => ({ swarm: swarmSpecOf(job, group) }),
    callerOf: ({ job, group }) => job.definition.swarm?.templates[group]?.caller,
    launch: ({ job, record }, launch) => asMember(swarms.of(job).members[record.index], launch, swarms.urlFile),
    standsFor: ({ definition }) => ({ kind: "Swarm", name: definition.swarm?.name ?? "" }),
    whyNoTask({ record: { id } }, name) {
      const swarm = swarms.find(id);
      return swarm && memberAbsence(swarm, scheduler.explain(id), name);
    },
    // The job's own reason would say nothing of probes, backoffs or rollouts.
    explain({ record: { id } }, visibility) {
      const swarm = swarms.find(id);
      if (!swarm) return {};
      const { reason, message } = statusFor(visibility, conditionOf(swarm, scheduler.explain(id)));
      return { reason, message };
    },
    find: (reference) => swarms.find(reference)?.job,
    observe(cluster, seen) {
      if (seen.type === "node") swarms.touchOn(cluster.name);
      if (seen.type !== "taskReady") return;
      const task = jobs.taskOn(cluster, seen.taskId);
      const member = task && swarms.find(task.job.id)?.members[task.record.index];
      if (member && member.task === task) noteReadiness(member, seen.isReady);
    },
  };
}
