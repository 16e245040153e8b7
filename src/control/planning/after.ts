// Turns the names in an `after` list into ids, and has a job wait for those.

import type { Actor } from "../../auth/actor.ts";
import { errorAt, type MusterError, mapAll, type Path } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import { swarmJobName } from "../../model/swarm-names.ts";
import { quote } from "../../model/wording.ts";
import type { Clock } from "../../runtime/clock.ts";
import { Slice } from "../../runtime/slices.ts";
import type { JobRecord, StoredJob } from "../../store/records.ts";
import { dependencyEnded, type JobLookup, type Jobs, type LiveJob } from "../jobs/index.ts";

/** The jobs outside a call that its `after` and `inputs` name, by what they are called there. */
export type Predecessors = ReadonlyMap<string, StoredJob>;

/** One that has ended is found as an outline, since there may be thousands, and what they ran is of no use here. */
export async function findJobs(
  { lookup, clock }: { readonly lookup: JobLookup; readonly clock: Clock },
  actor: Actor,
  references: Iterable<string>,
): Promise<Predecessors> {
  const [outlines, slice] = [lookup.in("outline"), new Slice(clock)];
  const found = new Map<string, StoredJob>();
  for (const reference of new Set(references)) {
    if (slice.isOver) await slice.next();
    const job = await outlines.find(actor, reference);
    if (job) found.set(reference, job);
  }
  return found;
}

/** `idsByName` has the jobs that the same call makes. */
export function resolveAfter(
  jobs: Jobs,
  after: readonly Dependency[],
  predecessors: Predecessors,
  idsByName: ReadonlyMap<string, readonly string[]> = new Map(),
): Dependency[] {
  return mapAll(after, ({ job, condition }, at): Dependency => {
    const refuse = (why: string): Error =>
      errorAt("UnknownDependency", ["spec", "after", at], `cannot wait for ${quote(job)}: ${why}`);
    const [newSwarm] = idsByName.get(swarmJobName(job)) ?? [];
    const swarm = newSwarm ?? jobs.workloads.find(job)?.id;
    const [id = newSwarm ?? predecessors.get(job)?.record.id ?? swarm, namesake] =
      condition === "ready" ? [swarm] : (idsByName.get(job) ?? []);
    if (namesake) throw refuse("several jobs of this call have that name");
    if (condition === "ready" && !swarm) throw refuse("there is no such swarm, and only a swarm can be ready");
    if (id === undefined) throw refuse("it is not in this call, and is none of your jobs");
    if (id !== swarm) return { job: id, condition };
    if (condition !== "ready" && condition !== "succeeded")
      throw refuse('a swarm never ends, so it can only be "ready"');
    return { job: id, condition: "ready" };
  });
}

/** The predecessors that have ended, by id. */
export function endedAmong(predecessors: Predecessors): ReadonlyMap<string, JobRecord> {
  const final = [...predecessors.values()]
    .map(({ record }) => record)
    .filter(({ state }) => jobLifecycle.isFinal(state));
  return new Map(final.map((record) => [record.id, record]));
}

/** `file` gives the job, filed as a dependent of only those jobs that have not ended. It is told of the others here. */
export function beginWaiting(
  jobs: Jobs,
  awaiting: readonly Dependency[],
  ended: ReadonlyMap<string, JobRecord>,
  file: (unended: readonly Dependency[]) => LiveJob,
): LiveJob {
  const job = file(awaiting.filter(({ job }) => !ended.has(job)));
  job.update({ awaiting });
  // A swarm that is ready already says so when it is next reconciled, and so does a job that has started.
  for (const { job: id, condition } of awaiting) {
    if (condition === "ready" || condition === "started") jobs.get(id)?.touch();
  }
  for (const record of new Set(awaiting.flatMap(({ job: id }) => ended.get(id) ?? []))) dependencyEnded(job, record);
  return job;
}

type Waiter = Pick<JobRecord, "id" | "name" | "awaiting">;

/**
 * Finds a cycle that can be reached from the starts. It searches depth first with an explicit stack, since a chain can
 * be thousands of jobs long.
 */
export function findCycle<Job extends Waiter>(
  starts: readonly Job[],
  find: (id: string) => Job | undefined,
): Job[] | undefined {
  const visited = new Set<string>();
  const trail: { job: Job; next: number }[] = [];
  const onTrail = new Map<string, number>();
  const enter = (job: Job | undefined): void => {
    if (!job || visited.has(job.id)) return;
    visited.add(job.id);
    onTrail.set(job.id, trail.push({ job, next: 0 }) - 1);
  };
  for (const start of starts) {
    enter(start);
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      const id = top.job.awaiting[top.next++]?.job;
      if (id === undefined) onTrail.delete(trail.pop()?.job.id ?? "");
      else if (onTrail.has(id)) return trail.slice(onTrail.get(id)).map(({ job }) => job);
      else enter(find(id));
    }
  }
  return undefined;
}

export function cycleError(cycle: readonly Waiter[], path: Path = []): MusterError {
  const names = [...cycle, ...cycle.slice(0, 1)].map(({ name }) => name);
  const shown = names.length > 12 ? [...names.slice(0, 6), "…", ...names.slice(-2)] : names;
  const message = `these jobs wait for each other: ${shown.join(" after ")}`;
  return errorAt("DependencyCycle", [...path, "spec", "after"], message);
}
