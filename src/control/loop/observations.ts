import type { Observation } from "../../executors/contract.ts";
import type { PodObservation } from "../../executors/pods.ts";
import { shapesOn } from "../jobs/demand.ts";
import type { LiveJob, LiveTask } from "../jobs/live-job.ts";
import { accepts, moveJob } from "../jobs/moves.ts";
import { noteStart, noteWaiting, setHold } from "../jobs/progress.ts";
import { killJob } from "../jobs/stopping.ts";
import { withCommandEnd } from "../workloads/batch/interactive.ts";
import { abandonTask, endTask } from "../workloads/batch/retries.ts";
import { ObservedJob } from "../workloads/pods/observed-job.ts";
import { markUnbound } from "../workloads/pods/pod-task.ts";
import { noteReadiness } from "../workloads/swarm/member-tasks.ts";
import type { World } from "../world.ts";
import type { ClusterLink } from "./cluster-watcher.ts";

export type Seen = Observation | PodObservation;

export function observe(world: World, link: ClusterLink, seen: Seen): void {
  switch (seen.type) {
    case "node":
      world.swarms.touchOn(link.name);
      return link.nodes.describe(seen.node);
    case "nodeGone":
      return link.nodes.remove(seen.name);
    case "occupant":
      return link.occupants.set(seen.id, seen.node, seen.needs);
    case "occupantGone":
      return link.occupants.remove(seen.id);
    case "pod":
      return link.workloads.see(seen.pod);
    case "object":
      return link.workloads.seeObject(seen.object);
    case "objectGone":
      return link.workloads.loseObject(seen.id, seen.isOthers);
    case "kindsChanged":
      for (const job of world.jobs.all()) if (job.spec.object) world.jobs.touch(job);
      return;
    case "needsChanged":
      for (const job of seen.jobId === undefined ? world.jobs.all() : [world.jobs.get(seen.jobId)]) {
        if (job?.shapesOn.delete(link.name)) world.jobs.touch(job);
      }
      return;
    case "taskWaiting":
    case "taskStarted": {
      const task = taskOn(world, link, seen.taskId);
      if (!task) return link.dispatcher?.stopStray(seen.taskId);
      task.record.rawStatus = seen.rawStatus;
      return seen.type === "taskStarted" ? noteStart(world, task, seen.atMs) : noteWaiting(world, task, seen);
    }
    case "taskReady": {
      const task = taskOn(world, link, seen.taskId);
      return task && noteReadiness(world, task, seen.isReady);
    }
    case "taskEnded": {
      const task = taskOn(world, link, seen.taskId);
      if (task) endTask(world, task, withCommandEnd(task, seen), seen.atMs);
      return link.dispatcher?.forget(seen.taskId);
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

/** The cluster is deleted. Muster's own jobs wait for it to return; others' are seen anew if it does. */
export function letGo(world: World, link: ClusterLink): void {
  for (const job of jobsOn(world, link.name)) {
    if (!(job instanceof ObservedJob)) continue;
    killJob(world, job, { reason: "ClusterDeleted", message: `${link.name} was deleted; its pods were left alone` });
    for (const task of [...job.tasks]) abandonTask(world, task);
  }
  loseSight(world, link.name, "was deleted");
  link.nodes.keepOnly(new Set());
  link.workloads.reset([]);
  link.occupants.clear();
}

/** The cluster has been read in full. Applies what happened out of sight, and asks again for what is outstanding. */
export function catchUp(world: World, link: ClusterLink, backlog: readonly Seen[]): void {
  const jobs = jobsOn(world, link.name);
  for (const job of world.jobs.all()) job.shapesOn.delete(link.name);
  for (const job of jobs) {
    if (job.state !== "Recovering") continue;
    moveJob(world, job, "Recovered", { reason: "Recovered", message: `on ${link.name}` }, job.record.recoverTo);
    job.record.recoverTo = undefined;
  }
  link.nodes.keepOnly(new Set(backlog.flatMap((seen) => (seen.type === "node" ? [seen.node.name] : []))));
  link.workloads.reset(jobs.filter((job) => job instanceof ObservedJob));
  link.occupants.clear();
  for (const seen of backlog) observe(world, link, seen);

  const ids = new Set(backlog.map((seen) => ("taskId" in seen ? seen.taskId : "pod" in seen ? seen.pod.id : "")));
  for (const job of jobs) {
    if (job instanceof ObservedJob) resumeObserved(world, link, job, ids);
    else resumeManaged(world, link, job, ids);
  }
  world.cleanups.resume(link.name);
  world.attachments.renewAll();
  world.jobs.touchAll();
}

function resumeManaged(world: World, link: ClusterLink, job: LiveJob, seen: ReadonlySet<string>): void {
  for (const task of [...job.tasks]) {
    const { hold, record, group } = task;
    if (!hold) continue;
    if (record.startedAtMs !== undefined && !seen.has(record.id)) {
      endTask(world, task, { reason: "Lost", message: `${link.name} no longer has it` }, world.clock.now());
      continue;
    }
    setHold(world, task, hold.node, shapesOn(world, job, link.name)[group] ?? hold.shape);
    world.clusters.dispatch(task);
  }
  if (job.state === "Reserving") world.clusters.prepare(job);
}

function resumeObserved(world: World, link: ClusterLink, job: ObservedJob, seen: ReadonlySet<string>): void {
  for (const task of [...job.tasks]) {
    const { id = "" } = task.record.pod ?? {};
    if (!seen.has(id)) link.workloads.lose(id);
    else if (task.record.state === "Killing") world.clusters.dispatch(task);
    // Its node may have gone meanwhile, so it is placed anew.
    else markUnbound(world, task);
  }
}

export function jobsOn(world: World, cluster: string): LiveJob[] {
  return [...world.jobs.all()].filter(({ record }) => record.cluster === cluster && record.finishedAtMs === undefined);
}

function taskOn(world: World, link: ClusterLink, id: string): LiveTask | undefined {
  const task = world.jobs.tasks.get(id);
  return task?.hold?.cluster === link.name ? task : undefined;
}
