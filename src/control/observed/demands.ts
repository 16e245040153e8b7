import type { ObservedPod, Waiting } from "../../executors/pods.ts";
import type { Needs } from "../../model/needs.ts";
import { amountsKey } from "../../model/resources.ts";
import type { Demand, Grant } from "../../scheduler/types.ts";
import type { LiveTask } from "../jobs/live-job.ts";
import { giveHold, moveJob, moveTask } from "../jobs/moves.ts";
import { termsOf } from "../jobs/terms.ts";
import type { World } from "../world.ts";
import type { ObservedJob } from "./observed-job.ts";

interface Class {
  readonly shape: Needs;
  readonly tasks: LiveTask[];
}

/**
 * Tells the scheduler what the job's waiting pods need: the rest of its gang in one step, or else one demand for each
 * class of like pods, so that a thousand different ones cost no more than a thousand jobs.
 */
export function updateDemands(world: World, job: ObservedJob): void {
  const old = job.demands;
  job.demands = new Map();
  job.holdUp = undefined;
  const isAsking = job.state === "Accepted" || job.state === "Running";
  const ready = isAsking ? job.tasksIn("Scheduling").filter((task) => isPlaceable(job.pods.get(task))) : [];
  const ask = (key: string, classes: readonly Class[], extra: Partial<Demand>, whole: boolean): void => {
    const groups = classes.map(({ shape, tasks }) => ({
      shape,
      waiting: tasks.length,
      together: whole ? tasks.length : 0,
    }));
    const clusters = [job.source.cluster];
    world.scheduler.setDemand({ ...termsOf(job), job: key, partOf: job.id, clusters, groups, ...extra });
    job.demands.set(
      key,
      classes.map(({ tasks }) => tasks),
    );
  };
  const missing = ready.length > 0 ? job.missing : 0;
  const { gangSize = 0 } = job.source;
  if (job.record.notBeforeMs !== undefined) {
    job.holdUp = { reason: "ClusterRefused", message: job.record.message ?? "", lacksNodes: false };
  } else if (missing > ready.length) {
    const message = `its gang has ${gangSize - missing + ready.length} of ${gangSize} pods ready to be placed`;
    job.holdUp = { reason: "GangIncomplete", message, lacksNodes: false };
  } else if (missing > 0) {
    ask(job.id, classify(job, ready.slice(0, missing)), { isRepair: missing < gangSize }, true);
  } else {
    for (const each of classify(job, ready)) ask(`${job.id}/${each.tasks[0]?.record.arrival}`, [each], {}, false);
  }
  for (const key of old.keys()) if (!job.demands.has(key)) world.scheduler.withdraw(key);
}

/** After a restart a task has no pod until its cluster has been read. */
function isPlaceable(pod: ObservedPod | undefined): boolean {
  return pod !== undefined && !pod.obstacle;
}

/** Pods are bound before this is stored: if the server dies in between, the cluster says what happened. */
export function bindGranted(world: World, job: ObservedJob, grants: readonly Grant[]): void {
  const { cluster } = job.source;
  for (const hold of grants.flatMap(({ holds }) => holds)) {
    const task = job.demands.get(hold.job)?.[hold.group]?.pop();
    if (!task) throw new Error(`${hold.job} was granted room for more pods than wait`);
    giveHold(world, task, hold);
    task.record.node = hold.node;
    moveTask(world, task, "Allocated", { message: `on ${hold.node}` });
    world.clusters.link(cluster)?.dispatcher?.binds.add(task.record.id);
  }
  if (job.state !== "Accepted") return;
  moveJob(world, job, "TryReserve", { reason: "Binding", message: `its pods are being bound on ${cluster}` });
}

/** Why each of its waiting tasks waits. */
export function* waitingTasks(world: World, job: ObservedJob): Generator<[LiveTask, Waiting]> {
  const byTask = new Map<LiveTask, Waiting>();
  let common = job.holdUp;
  for (const [key, classes] of job.demands) {
    const why = world.scheduler.explain(key);
    if (!why) continue;
    const waiting = { lacksNodes: false, ...why };
    common ??= waiting;
    for (const task of classes.flat()) byTask.set(task, waiting);
  }
  const { reason = "Queued", message = "" } = job.record;
  for (const task of job.tasksIn("Pending", "Scheduling")) {
    const obstacle = job.pods.get(task)?.obstacle;
    yield [
      task,
      byTask.get(task) ?? (obstacle ? undefined : common) ?? { reason, message, ...obstacle, lacksNodes: false },
    ];
  }
}

const keys = new WeakMap<Needs, string>();

/** Within each class the oldest task is last, to be taken first. */
function classify(job: ObservedJob, tasks: readonly LiveTask[]): Class[] {
  const classes = new Map<string, Class>();
  for (const task of tasks.toReversed()) {
    const shape = job.pods.get(task)?.needs;
    if (!shape) continue;
    const key = keys.get(shape) ?? `${amountsKey(shape.resources)} ${JSON.stringify(shape.rules)}`;
    keys.set(shape, key);
    classes.get(key)?.tasks.push(task) ?? classes.set(key, { shape, tasks: [task] });
  }
  return [...classes.values()];
}
