import type { Room } from "../../../executors/pods.ts";
import type { Needs } from "../../../model/needs.ts";
import { isBytes } from "../../../model/quantity.ts";
import { type Amounts, amountsKey } from "../../../model/resources.ts";
import { quote } from "../../../model/wording.ts";
import type { Demand, Grant, Hold } from "../../../scheduler/types.ts";
import type { LiveTask } from "../../jobs/live-job.ts";
import { giveHold, moveJob, moveTask } from "../../jobs/moves.ts";
import { termsOf } from "../../jobs/terms.ts";
import type { World } from "../../world.ts";
import { isReady, shortGangs } from "./gangs.ts";
import type { ObservedJob } from "./observed-job.ts";
import { hasRoom, keepSpare, loseRoom, releaseSpare } from "./placeholders/keeping.ts";
import { type Part, remainderOf, roomOf, totalOfParts } from "./placeholders/plan.ts";

interface Class {
  readonly shape: Needs;
  readonly tasks: LiveTask[];
}

/** The pods that could be placed now. */
interface Ready {
  readonly gangs: readonly { readonly tasks: readonly LiveTask[]; readonly isRepair: boolean }[];
  readonly singles: readonly LiveTask[];
}

const NOBODY: Ready = { gangs: [], singles: [] };

/**
 * Tells the scheduler what the job's waiting pods need: the rest of each gang in one step, and one demand for each
 * class of like pods, so that a thousand different ones cost no more than a thousand jobs.
 */
export function updateDemands(world: World, job: ObservedJob): void {
  const old = job.demands;
  job.demands = new Map();
  job.holdUp = job.wantedSpare = undefined;
  const { state } = job;
  if (state === "Accepted" || state === "Running" || (state === "Reserving" && hasRoom(job))) {
    const ready = readyPods(job);
    const isInSight = world.clusters.link(job.source.cluster)?.executor !== undefined;
    const room = isInSight ? roomOf(world, job) : undefined;
    if (isInSight && !room && hasRoom(job)) loseRoom(world, job, true);
    const { gangs, singles } = room ? askForRoom(world, job, room, ready) : ready;
    for (const { tasks, isRepair } of gangs) {
      const key = job.demands.has(job.id) ? `${job.id}/${tasks[0]?.record.arrival}` : job.id;
      world.scheduler.setDemand(demandFor(job, key, classify(job, tasks), { isRepair }));
    }
    for (const each of classify(job, singles)) {
      world.scheduler.setDemand(demandFor(job, `${job.id}/${each.tasks[0]?.record.arrival}`, [each]));
    }
  } else if (hasRoom(job) && state !== "Recovering" && state !== "New" && state !== "Submitted") {
    loseRoom(world, job, false);
  }
  for (const key of old.keys()) if (!job.demands.has(key)) world.scheduler.withdraw(key);
}

function readyPods(job: ObservedJob): Ready {
  if (job.record.notBeforeMs !== undefined) {
    job.holdUp = { reason: "ClusterRefused", message: job.record.message ?? "", lacksNodes: false };
    return NOBODY;
  }
  const short = shortGangs(job);
  const gangs = short.flatMap(({ step, hasBegun }) => {
    if (typeof step !== "string") return [{ tasks: step, isRepair: hasBegun }];
    job.holdUp = { reason: "GangIncomplete", message: step, lacksNodes: false };
    return [];
  });
  const held = new Set(short.flatMap(({ ready }) => ready));
  for (const [task, { member, isInTaskGroup }] of job.declaredRoom || job.record.room ? [] : job.pods) {
    if (!isInTaskGroup) continue;
    const message = `no pod of its application declares its task group, ${quote(member ?? "")}`;
    job.holdUp = { reason: "GangIncomplete", message, lacksNodes: false };
    held.add(task);
  }
  return { gangs, singles: [...job.tasks].filter((task) => isReady(job, task) && !held.has(task)) };
}

/**
 * Asks in one step for the pods that the room is for and for what they leave of it. A job whose turn has come swaps
 * what it holds for that, so nobody can get in between. Gives the pods that are to ask by themselves.
 */
function askForRoom(world: World, job: ObservedJob, room: Room, ready: Ready): Ready {
  const { record } = job;
  const remainder = remainderOf(world, job, room);
  const isLoose = record.loose && !job.source.submitted;
  const hasPods = ready.gangs.length + ready.singles.length > 0;
  if (isLoose || (record.room?.hasLapsed && (job.isPlaced || !hasPods))) return ready;
  if (remainder.key() === "") {
    releaseSpare(world, job);
    return ready;
  }
  if (record.notBeforeMs !== undefined || (!hasRoom(job) && job.tasksIn("Killing").length > 0)) return NOBODY;
  // A pod that cannot be placed as it is should not have room kept for it meanwhile.
  if (!hasRoom(job) && job.tasks.size > 0 && !hasPods && !job.holdUp) return NOBODY;

  const due = remainder.total();
  const takers = ready.gangs.flatMap(({ tasks }) => tasks);
  for (const task of takers) remainder.take(task);
  const others: LiveTask[] = [];
  for (const task of ready.singles) (remainder.take(task) ? takers : others).push(task);
  const key = remainder.key();
  if (takers.length === 0 && job.spare?.key === key) return { gangs: [], singles: others };

  job.wantedSpare = key;
  const demand = demandFor(job, job.id, classify(job, takers), { spare: remainder.parts(), isRepair: job.isPlaced });
  if (hasRoom(job)) {
    releaseSpare(world, job);
    const holds = world.scheduler.seize(demand, isMoreThan(due, demand));
    if (holds) useHolds(world, job, holds, takers.length > 0);
    // A sum was only ever a guess at where its pods would fit, so those of a job that runs go on without it.
    else loseRoom(world, job, room.type === "total" && job.isPlaced);
    job.demands.delete(job.id);
    return NOBODY;
  }
  world.scheduler.setDemand(demand);
  return NOBODY;
}

/** Or a job could declare next to nothing, and then pass all that wait. Many declare their cpu and not their memory. */
function isMoreThan(due: Amounts, { groups }: Demand): boolean {
  const asked = totalOfParts(groups.map(({ shape, waiting }) => ({ shape, count: waiting })));
  return [...asked].some(([resource, amount]) => amount > (due.get(resource) ?? (isBytes(resource) ? amount : 0n)));
}

/** Notes whose it is. With `step`, all of it is placed at once. */
function demandFor(
  job: ObservedJob,
  key: string,
  classes: readonly Class[],
  step?: { readonly isRepair: boolean; readonly spare?: readonly Part[] },
): Demand {
  const parts = [...classes.map(({ shape, tasks }) => ({ shape, count: tasks.length })), ...(step?.spare ?? [])];
  const byGroup = classes.map(({ tasks }) => tasks);
  job.demands.set(key, byGroup);
  return Object.assign(termsOf(job), {
    job: key,
    partOf: job.id,
    clusters: [job.source.cluster],
    groups: parts.map(({ shape, count }) => ({ shape, waiting: count, together: step ? count : 0 })),
    isRepair: step?.isRepair,
    neverPreempts: byGroup.some(([task]) => task && job.pods.get(task)?.neverPreempts),
  });
}

export function bindGranted(world: World, job: ObservedJob, grants: readonly Grant[]): void {
  const holds = grants.flatMap((grant) => grant.holds);
  useHolds(world, job, holds, true);
}

function useHolds(world: World, job: ObservedJob, holds: readonly Hold[], isProgress: boolean): void {
  const { cluster } = job.source;
  const spare: Hold[] = [];
  for (const hold of holds) {
    const tasks = job.demands.get(hold.job)?.[hold.group];
    const task = tasks?.pop();
    if (!tasks && job.wantedSpare) spare.push(hold);
    else if (!task) throw new Error(`${hold.job} was granted room for more pods than wait`);
    if (!task) continue;
    giveHold(world, task, hold);
    task.record.node = hold.node;
    moveTask(world, task, "Allocated", { message: `on ${hold.node}` });
    world.clusters.bind(task);
  }
  if (job.wantedSpare !== undefined) keepSpare(world, job, spare, job.wantedSpare, isProgress);
  job.wantedSpare = undefined;
  if (job.state !== "Accepted") return;
  const why =
    spare.length === holds.length
      ? { reason: "AwaitingPods", message: `room is held for its pods on ${cluster}` }
      : { reason: "Binding", message: `its pods are being bound on ${cluster}` };
  moveJob(world, job, "TryReserve", why);
}

const keys = new WeakMap<Needs, string>();

/** Within each class the oldest task is last, to be taken first. */
function classify(job: ObservedJob, tasks: readonly LiveTask[]): Class[] {
  const classes = new Map<string, Class>();
  for (const task of tasks.toReversed()) {
    const { needs: shape, neverPreempts } = job.pods.get(task) ?? {};
    if (!shape) continue;
    const ofShape = keys.get(shape) ?? `${amountsKey(shape.resources)} ${JSON.stringify(shape.rules)}`;
    keys.set(shape, ofShape);
    const key = neverPreempts ? `${ofShape} never` : ofShape;
    classes.get(key)?.tasks.push(task) ?? classes.set(key, { shape, tasks: [task] });
  }
  return [...classes.values()];
}
