// Applies what a cluster reports, and what follows from losing and regaining contact with it.

import type { TaskEnd } from "../../executors/contract.ts";
import { GPU } from "../../model/gpus.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { LiveCluster } from "../clusters/index.ts";
import type { Files } from "../files/index.ts";
import type { Quarantines } from "../health/index.ts";
import {
  type AnyObservation,
  endTask,
  type Jobs,
  type LiveTask,
  noteStart,
  noteWaiting,
  UNHURRIED_MS,
} from "../jobs/index.ts";

export interface ObservingDeps {
  readonly jobs: Jobs;
  readonly files: Files;
  readonly quarantines: Quarantines;
}

export function observe({ jobs, files, quarantines }: ObservingDeps, cluster: LiveCluster, seen: AnyObservation): void {
  for (const workload of jobs.workloads.all()) workload.observe?.(cluster, seen);
  switch (seen.type) {
    case "node": {
      const old = cluster.nodes.known.get(seen.node.name);
      // A new node may make room for one more in quarantine.
      if (!old || old.description.fault !== seen.node.fault) quarantines.nodesChanged(cluster);
      return cluster.nodes.describe(seen.node) ? rechargeDevices(jobs, cluster, seen.node.name) : undefined;
    }
    case "nodeGone":
      quarantines.nodesChanged(cluster);
      return cluster.nodes.remove(seen.name);
    case "foreignAllocation":
      return cluster.foreign.set(seen.id, seen);
    case "foreignAllocationGone":
      return cluster.foreign.remove(seen.id);
    case "storage":
      return cluster.storage.set(seen.id, seen.offer);
    case "taskDevices":
      return jobs.taskOn(cluster, seen.taskId)?.takeDevices(seen.devices);
    case "namespace":
      return cluster.describeNamespace(seen.name, seen.facts) ? jobs.touchAll() : undefined;
    case "needsChanged":
      for (const job of seen.jobId === undefined ? jobs.all() : [jobs.get(seen.jobId)]) {
        if (job?.shapesOn.delete(cluster.name)) job.touch();
      }
      return;
    case "taskWaiting":
    case "taskStarted": {
      const task = jobs.taskOn(cluster, seen.taskId);
      if (!task) return jobs.dispatcher.stopStray(cluster.connection, seen.taskId);
      task.update({ rawStatus: seen.rawStatus }, UNHURRIED_MS);
      return seen.type === "taskStarted" ? noteStart(task, seen.atMs) : noteWaiting(task, seen);
    }
    case "filesWanted": {
      const task = jobs.taskOn(cluster, seen.taskId);
      return task ? files.inputs.wanted(task) : jobs.dispatcher.stopStray(cluster.connection, seen.taskId);
    }
    case "outputsReady":
      return files.outputs.ready(cluster.name, seen.taskId);
    case "taskEnded": {
      const task = jobs.taskOn(cluster, seen.taskId);
      // A power cut can bring back a standby that was recalled, as lost. It is reported again when it is to start.
      if (!task && cluster.executor?.standbys && jobs.tasks.has(seen.taskId)) return;
      if (task) files.outputs.owe(task);
      if (task) endTask(task, withCommandEnd(task, seen), seen.atMs);
      return cluster.connection && jobs.dispatcher.forget(cluster.connection, seen.taskId);
    }
  }
}

/** A job whose cluster cannot be reached has not failed: it stays where it is, and keeps its allocations. */
export function loseContact(jobs: Jobs, cluster: string, why: string): void {
  for (const job of jobs.on(cluster).filter((each) => each.accepts("Recover"))) {
    job.update({ recoverTo: job.state });
    job.transition("Recover", { reason: "ClusterUnavailable", message: `${cluster} ${why}` });
  }
}

export function isOfNode({ type }: AnyObservation): boolean {
  return type === "node" || type === "nodeGone";
}

/**
 * The cluster has been read in full, and its nodes are known. Applies the rest of what happened meanwhile, and asks
 * again for what is outstanding. The cluster must be closed to the scheduler, and its jobs left unreconciled, until the
 * last step.
 */
export function* catchUp(deps: ObservingDeps, cluster: LiveCluster, listing: readonly AnyObservation[]): Steps {
  const { jobs, files } = deps;
  const here = jobs.on(cluster.name);
  for (const job of jobs.all()) job.shapesOn.delete(cluster.name);
  for (const job of here) {
    if (job.state !== "Recovering") continue;
    job.transition("Recovered", { reason: "Recovered", message: `on ${cluster.name}` }, job.record.recoverTo);
    job.update({ recoverTo: undefined });
    yield;
  }
  cluster.nodes.keepOnly(new Set(listing.filter((seen) => seen.type === "node").map(({ node }) => node.name)));
  for (const workload of jobs.workloads.all()) workload.resync?.(cluster);
  cluster.foreign.clear();
  cluster.storage.clear();
  cluster.namespaces.clear();
  for (const seen of listing)
    if (seen.type === "namespace" && seen.facts) cluster.namespaces.set(seen.name, seen.facts);
  for (const seen of listing) if (seen.type !== "taskEnded" && !isOfNode(seen)) yield observe(deps, cluster, seen);
  deps.quarantines.followNodes(cluster);
  // The task of a gang that ended first decides what follows.
  const ends = listing.filter((seen) => seen.type === "taskEnded").sort((a, b) => a.atMs - b.atMs);
  for (const seen of ends) yield observe(deps, cluster, seen);
  files.outputs.resume(cluster.name);
  if (here.length === 0) return;
  const ids = new Set(listing.map((seen) => ("taskId" in seen ? seen.taskId : "pod" in seen ? seen.pod.id : "")));
  for (const job of here) yield job.workload.reconnected(job, ids);
}

/** A node may be labelled with its GPUs' model only after tasks have started on it. */
function rechargeDevices(jobs: Jobs, { nodes }: LiveCluster, node: string): void {
  for (const allocation of nodes.allocationsOn(node)) {
    const { shape, devices } = allocation;
    if (shape.resources.has(GPU) || devices.length > 0) jobs.byAllocation.get(allocation)?.chargeOn(node, shape);
  }
}

/** An interactive task ends as its command did, and not as the process that only kept it alive. */
function withCommandEnd({ record: { commandExitCode } }: LiveTask, end: TaskEnd): TaskEnd {
  if (commandExitCode === undefined || end.reason === "OOMKilled") return end;
  return { exitCode: commandExitCode, rawStatus: end.rawStatus };
}
