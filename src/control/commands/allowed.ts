// Says what a person can do to a job or a swarm, by asking the commands' own checks.

import type { Actor } from "../../auth/actor.ts";
import { passes } from "../../model/errors.ts";
import type { Action, Allowed } from "../../model/schemas/allowed.ts";
import type { StoredJob } from "../../store/records.ts";
import { manages } from "../access/index.ts";
import type { DeclaredRecords } from "../declared/index.ts";
import { isReachable, type LiveJob, type PlannedChange, taskName } from "../jobs/index.ts";
import { changeableFields, openFields, scalableGroups } from "../planning/index.ts";
import type { Restore } from "../restore/index.ts";
import { type LiveSwarm, sizesOfSwarm } from "../workloads/swarm/index.ts";
import { planCancel, planResume, planSuspend } from "./actions.ts";
import { requireArray } from "./cancel-tasks.ts";
import { runningTasksOf } from "./delete.ts";
import { checkMayEnter, type ExecDeps, executorWith } from "./exec-entry.ts";
import { planHold, planRelease } from "./hold.ts";
import { checkRetriable, isWorthRetrying, type RetryDeps } from "./retry.ts";

type AllowedDeps = RetryDeps & ExecDeps & { readonly restore: Restore; readonly declared: DeclaredRecords };

const NOTHING: Allowed = { actions: [], changeable: [], scalable: [] };

export async function allowedOnJob(deps: AllowedDeps, actor: Actor, job: StoredJob): Promise<Allowed> {
  const { jobs, catalog, history } = deps;
  jobs.workloads.refuseIfUnlisted(job);
  if (!manages(catalog, actor, job.record)) return NOTHING;
  const { id, retriedBy, deleteWhenDone } = job.record;
  const isRetried = retriedBy !== undefined && (await history.hasJob(retriedBy));
  const isRetriable = !isRetried && !deleteWhenDone && passes(() => checkRetriable(deps, actor, job));
  const live = job.record.finishedAtMs === undefined ? jobs.get(id) : undefined;
  const [changeable, scalable] = [changeableFields(deps, actor, job), scalableGroups(jobs, job)];
  const actions = namesOfTrue({
    logs: true,
    outputs: Boolean(job.definition.spec.outputs?.length),
    exec: live && canExec(deps, actor, live),
    update: changeable.length > 0,
    scale: scalable.length > 0,
    hold: wouldChange(() => planHold(jobs, actor, job)),
    release: wouldChange(() => planRelease(deps, actor, job)),
    suspend: wouldChange(() => planSuspend(jobs, actor, job)),
    resume: wouldChange(() => planResume(deps, actor, job)),
    retry: isRetriable && (await isWorthRetrying(deps, actor, job)),
    retryWithChange: isRetriable,
    kill: live && hasBoundTask(live),
    cancelTasks: passes(() => requireArray(jobs, job)),
    cancel: wouldChange(() => planCancel(jobs, actor, job, false)),
    forceCancel: live && hasWhatToGiveUp(live),
    delete: !deleteWhenDone && (!live || runningTasksOf(live) === 0),
  });
  return { actions, changeable: isRetriable ? openFields(deps, job) : changeable, scalable };
}

export function allowedOnSwarm(deps: AllowedDeps, actor: Actor, swarm: LiveSwarm): Allowed {
  const { job, isBeingDeleted } = swarm;
  if (!manages(deps.catalog, actor, job.record)) return NOTHING;
  const isDeclared = !passes(() => deps.declared.refuseIfOwned(swarm, "change"));
  const canDelete = !isDeclared && !isBeingDeleted;
  const isCopy = swarm.parties?.originOf(swarm) !== undefined;
  const scalable = isDeclared ? [] : sizesOfSwarm(deps.catalog, actor, swarm);
  const killable = [...job.tasks]
    .filter((task) => (isReachable(task) ? task.state === "Bound" : task.allocation))
    .map((task) => ({ task: taskName(task.record), attempt: task.record.attempt, force: !isReachable(task) }));
  const actions = namesOfTrue({
    logs: true,
    exec: canExec(deps, actor, job),
    scale: scalable.length > 0,
    kill: killable.length > 0,
    delete: canDelete && !isCopy,
    stop: canDelete && isCopy,
    forceDelete: !isDeclared && killable.some(({ force }) => force),
  });
  return { actions, changeable: [], scalable, killable };
}

function namesOfTrue(answers: Partial<Record<Action, boolean | undefined>>): Action[] {
  return (Object.keys(answers) as Action[]).filter((action) => answers[action]);
}

function wouldChange(plan: () => PlannedChange): boolean {
  let change: PlannedChange;
  return passes(() => (change = plan())) && change !== undefined;
}

function canExec(deps: AllowedDeps, actor: Actor, job: LiveJob): boolean {
  const task = [...job.tasks].find(({ allocation }) => allocation);
  if (!task || !passes(() => executorWith(deps.catalog, task, "exec"))) return false;
  return passes(() => checkMayEnter(deps, actor, job, undefined, "enter it"));
}

function hasBoundTask(job: LiveJob): boolean {
  return [...job.tasks].some(({ state }) => state === "Bound");
}

/** Force gives up on tasks that cannot be reached, on outputs that are being saved, and on other parties' answers. */
function hasWhatToGiveUp(job: LiveJob): boolean {
  const isWaitingFor = job.record.saving !== undefined || job.workload.forced !== undefined;
  return (
    [...job.tasks].some((task) => task.allocation && !isReachable(task)) || (job.state === "Killing" && isWaitingFor)
  );
}
