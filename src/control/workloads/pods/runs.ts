// Counts the pods that have succeeded. A gang's name may serve one run after another, and each must start whole.

import type { Gang, ObservedPod } from "../../../executors/pods.ts";
import type { PodTally } from "../../../store/observed-record.ts";
import type { LiveTask } from "../../jobs/index.ts";
import { memberOf, type ObservedJob } from "./observed-job.ts";

interface Selection {
  readonly gang?: string;
  readonly member?: string;
}

export function succeededInAll(job: ObservedJob, of: Selection): number {
  return sum(select(job, of));
}

export function succeededInRun(job: ObservedJob, of: Selection): number {
  return sum(select(job, of).filter(({ isPast }) => !isPast));
}

/** Once all of a gang has succeeded, only the owners that had a part in that go on without a whole gang. */
export function isNewRun(job: ObservedJob, gang: Gang, tasks: readonly LiveTask[]): boolean {
  if (!hasSucceeded(job, gang)) return false;
  const owners = new Set(select(job, { gang: gang.name }).flatMap(({ owner }) => owner ?? []));
  return tasks.some((task) => !owners.has(job.pods.get(task)?.owningJob.ownerId ?? ""));
}

/** This must run just before the pod's task is Bound. The last run ends only then, since a new one may never start. */
export function joinRun(job: ObservedJob, pod: ObservedPod | undefined): void {
  if (!pod?.gang) return;
  if (beginsRun(job, pod.gang)) endRun(job, pod.gang.name);
  const { name, size } = pod.gang;
  const sized = (tally: PodTally): PodTally =>
    tally.gang === name && tally.size !== size ? { ...tally, size } : tally;
  job.update({ tallies: add(job.record.tallies, tallyOf(pod, 0)).map(sized) });
}

/** How many pods the gang had when it last started. It is larger now only if its owner has been edited. */
export function sizeAtStart(job: ObservedJob, { name, size }: Gang): number {
  return Math.min(select(job, { gang: name }).find((tally) => tally.size !== undefined)?.size ?? size, size);
}

export function countSucceeded(job: ObservedJob, pod: ObservedPod): void {
  if (!job.isArray) job.update({ tallies: add(job.record.tallies, tallyOf(pod, 1)) });
}

function hasSucceeded(job: ObservedJob, { name, size }: Gang): boolean {
  return succeededInRun(job, { gang: name }) >= size;
}

function beginsRun(job: ObservedJob, gang: Gang): boolean {
  // This is checked first, so that binding a large gang does not look at all of it for each pod.
  if (!hasSucceeded(job, gang)) return false;
  const placed = job.tasksIn("Allocated", "Bound").filter((task) => job.pods.get(task)?.gang?.name === gang.name);
  return placed.every(({ state }) => state === "Allocated") && isNewRun(job, gang, placed);
}

function endRun(job: ObservedJob, gang: string): void {
  const ended = (tally: PodTally): PodTally =>
    isOf(tally, { gang }) ? { ...tally, owner: undefined, isPast: true } : tally;
  job.update({ tallies: job.record.tallies?.map(ended).reduce(add, []) });
}

function tallyOf(pod: ObservedPod, succeeded: number): PodTally {
  return { gang: pod.gang?.name ?? "", member: memberOf(pod), owner: pod.owningJob.ownerId, succeeded };
}

function add(tallies: readonly PodTally[] = [], more: PodTally): readonly PodTally[] {
  const { gang, member, owner, isPast, succeeded } = more;
  const like = tallies.find(
    (each) => each.gang === gang && each.member === member && each.owner === owner && each.isPast === isPast,
  );
  if (!like) return [...tallies, more];
  return tallies.map((each) => (each === like ? { ...like, succeeded: like.succeeded + succeeded } : each));
}

function select(job: ObservedJob, of: Selection): PodTally[] {
  return (job.record.tallies ?? []).filter((tally) => isOf(tally, of));
}

function isOf(tally: PodTally, { gang, member }: Selection): boolean {
  const isOfGang = gang === undefined || (tally.gang ?? gang) === gang;
  return isOfGang && (member === undefined || tally.member === member);
}

function sum(tallies: readonly PodTally[]): number {
  return tallies.reduce((total, { succeeded }) => total + succeeded, 0);
}
