import type { Actor } from "../../auth/actor.ts";
import { MusterError, passes } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Allowed } from "../../model/schemas/allowed.ts";
import type { Group, JobSpec } from "../../model/schemas/job.ts";
import { ARRAY_FIELDS } from "../../model/schemas/sweep.ts";
import { list, quote, suggest } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Jobs } from "../jobs/index.ts";
import type { PlanningDeps } from "../workloads/swarm/index.ts";
import { manifestOf } from "./changed-definition.ts";
import { checkResizable, planJobUpdate } from "./update-job.ts";

/** Sets the replicas of the group that is named, or else of the only one that could be meant. */
export function scaleJob(
  deps: PlanningDeps,
  actor: Actor,
  job: StoredJob,
  { replicas, group }: { replicas: number; group?: string },
): void {
  const { name } = job.record;
  const spec = deps.jobs.workloads.wholeSpec(job);
  checkHasOwnSize(deps.jobs, job);
  const chosen = groupMeant(name, spec, group);
  const { least, most } = sizesOf(spec, chosen);
  if (replicas < least || replicas > most) {
    throw new MusterError("Invalid", `group ${chosen.name} of job ${name} can have from ${least} to ${most} tasks`);
  }
  const groups = spec.groups.map((each) => (each === chosen ? { ...each, replicas } : each));
  const manifest = manifestOf({ name, definition: job.definition }, { ...spec, groups });
  planJobUpdate(deps, deps.clusters.catalog, actor, job, manifest)?.();
}

/** Returns the groups that can be given another size just now. */
export function scalableGroups(jobs: Jobs, stored: StoredJob): Allowed["scalable"] {
  const job = jobs.get(stored.record.id);
  if (!job) return [];
  if (!passes(() => checkHasOwnSize(jobs, job)) || !passes(() => job.workload.refuse?.(job, "changed"))) return [];
  const spec = jobs.workloads.wholeSpec(job);
  return spec.groups
    .filter((group) => passes(() => checkResizable(job, [group])))
    .map((group) => ({ group: group.name, ...sizesOf(spec, group) }))
    .filter(({ least, most }) => least < most);
}

function checkHasOwnSize({ workloads }: Jobs, job: StoredJob): void {
  workloads.of(job).refuse?.(job, "scaled");
  const sizedBy = ARRAY_FIELDS.find((field) => job.definition.spec[field] !== undefined);
  if (!sizedBy) return;
  const advice = "to run fewer tasks use cancel --task, and for fewer at once, update --parallelism";
  throw new MusterError("Unsupported", `job ${job.record.name} gets its size from its ${sizedBy}; ${advice}`);
}

function groupMeant(job: string, { groups }: JobSpec, name: string | undefined): Group {
  const namesOf = (some: readonly Group[]): string[] => some.map((each) => each.name);
  const elastic = groups.filter(({ minReplicas }) => minReplicas !== undefined);
  const meant = name === undefined ? (elastic[0] ? elastic : groups) : groups.filter((each) => each.name === name);
  const [chosen, other] = meant;
  if (!chosen) {
    const hint = suggest(`${name}`, namesOf(groups));
    throw new MusterError("NotFound", `job ${job} has no group ${quote(`${name}`)}${hint}`);
  }
  if (other)
    throw new MusterError("Invalid", `job ${job} has the groups ${list(namesOf(meant))}; name one with --group`);
  return chosen;
}

function sizesOf(spec: JobSpec, group: Group): { least: number; most: number } {
  const others = spec.groups.reduce((sum, each) => sum + (each === group ? 0 : each.replicas), 0);
  const all = spec.interactive ? 1 : spec.gang === "none" ? LIMITS.arrayTasks : LIMITS.gangTasks;
  return { least: group.minReplicas ?? 1, most: all - others };
}
