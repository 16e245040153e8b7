import type { Observation } from "../../executors/contract.ts";
import type { LiveJob, LiveTask } from "../jobs/live-job.ts";
import { accepts, moveJob, saveTask } from "../jobs/moves.ts";
import { endTask } from "../jobs/task-end.ts";
import type { World } from "../world.ts";
import type { ClusterLink } from "./link.ts";

/** Nothing waits for news of a start, so it may share the next commit. */
const UNHURRIED_MS = 100;

export function observe(world: World, link: ClusterLink, observation: Observation): void {
  switch (observation.type) {
    case "node":
      return link.nodes.describe(observation.node);
    case "nodeGone":
      return link.nodes.remove(observation.name);
    case "taskStarted": {
      const task = taskOn(world, link, observation.taskId);
      if (!task) return link.dispatcher?.stopStray(observation.taskId);
      if (task.record.startedAtMs !== undefined) return;
      task.record.startedAtMs = observation.atMs;
      task.job.record.attemptStartedAtMs ??= observation.atMs;
      if (task.record.state === "Bound") task.record.reason = task.record.message = undefined;
      return saveTask(world, task, UNHURRIED_MS);
    }
    case "taskEnded": {
      const task = taskOn(world, link, observation.taskId);
      if (task) endTask(world, task, observation, observation.atMs);
      return link.dispatcher?.forget(observation.taskId);
    }
  }
}

/** Unknown is not failed: the cluster's jobs stay where they are, and keep their room. */
export function loseSight(world: World, cluster: string, why: string): void {
  for (const job of jobsOn(world, cluster)) {
    if (!accepts(job, "Recover")) continue;
    job.record.recoverTo = job.state;
    moveJob(world, job, "Recover", { reason: "ClusterUnavailable", message: `${cluster} ${why}` });
  }
}

/** The cluster has been read in full. Applies what happened out of sight, and asks again for what is outstanding. */
export function catchUp(world: World, link: ClusterLink, backlog: readonly Observation[]): void {
  const jobs = jobsOn(world, link.name);
  for (const job of jobs) {
    if (job.state !== "Recovering") continue;
    const why = { reason: "Recovered", message: `on ${link.name}` };
    moveJob(world, job, "Recovered", why, job.record.recoverTo);
    job.record.recoverTo = undefined;
  }
  link.nodes.keepOnly(new Set(backlog.flatMap((seen) => (seen.type === "node" ? [seen.node.name] : []))));
  for (const observation of backlog) observe(world, link, observation);

  const seen = new Set(backlog.flatMap((observation) => ("taskId" in observation ? [observation.taskId] : [])));
  for (const job of jobs) {
    for (const task of [...job.tasks]) {
      if (!task.hold) continue;
      if (task.record.startedAtMs === undefined || seen.has(task.record.id)) world.clusters.dispatch(task);
      else endTask(world, task, { reason: "Lost", message: `${link.name} no longer has it` }, world.clock.now());
    }
    if (job.state === "Reserving") world.clusters.prepare(job);
  }
  world.cleanups.resume(link.name);
  world.jobs.touchAll();
}

export function jobsOn(world: World, cluster: string): LiveJob[] {
  return [...world.jobs.all()].filter(({ record }) => record.cluster === cluster && record.finishedAtMs === undefined);
}

function taskOn(world: World, link: ClusterLink, id: string): LiveTask | undefined {
  const task = world.jobs.tasks.get(id);
  return task?.hold?.cluster === link.name ? task : undefined;
}
