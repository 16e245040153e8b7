import type { Actor } from "../../auth/actor.ts";
import { both, errorAt, mapAll, within } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency, ValidJob } from "../../model/schemas/job.ts";
import type { Item } from "../../model/schemas/manifest.ts";
import { swarmJobName } from "../../model/swarm-names.ts";
import { quote } from "../../model/wording.ts";
import type { JobDefinition, JobRecord } from "../../store/records.ts";
import { checkPriority } from "../access/index.ts";
import type { Catalog, Clusters } from "../clusters/index.ts";
import {
  dependencyEnded,
  findClass,
  type JobLookup,
  type Jobs,
  type LiveJob,
  type PlannedJob,
  placed,
  withClass,
} from "../jobs/index.ts";
import type { PartiesRef, SharedPlan } from "../parties/index.ts";
import { admitWithParties } from "../workloads/joint/index.ts";
import type { Applicant } from "../workloads/swarm/index.ts";

/** The jobs outside a call that its `after` lists name, by what they are called there. */
export type Predecessors = ReadonlyMap<string, JobRecord>;

export async function findPredecessors(
  lookup: JobLookup,
  actor: Actor,
  items: readonly Item<ValidJob>[],
): Promise<Predecessors> {
  const found = new Map<string, JobRecord>();
  const named = new Set(items.flatMap(({ manifest }) => manifest.spec.after?.map(({ job }) => job) ?? []));
  for (const { manifest } of items) named.delete(manifest.metadata.name);
  for (const reference of named) {
    const job = await lookup.find(actor, reference);
    if (job) found.set(reference, job.record);
  }
  return found;
}

/** Checks jobs and turns the names in their `after` into ids. It changes nothing. */
export function planJobs(
  { jobs, parties, clusters }: { jobs: Jobs; clusters: Clusters; parties: PartiesRef },
  catalog: Catalog,
  items: readonly Item<ValidJob>[],
  { actor, caller, predecessors, shared }: Applicant & { predecessors: Predecessors; shared?: SharedPlan },
): PlannedJob[] {
  const named = items.map((item) => ({ ...item, id: jobs.newId(), name: item.manifest.metadata.name }));
  const idsByName = new Map<string, string[]>();
  for (const { name, id } of named) idsByName.get(name)?.push(id) ?? idsByName.set(name, [id]);
  const resolve = ({ job, condition }: Dependency, at: number): Dependency => {
    const refuse = (why: string): Error =>
      errorAt("UnknownDependency", ["spec", "after", at], `cannot wait for ${quote(job)}: ${why}`);
    const [newSwarm] = idsByName.get(swarmJobName(job)) ?? [];
    const swarm = newSwarm ?? jobs.workloads.find(job)?.id;
    const [id = newSwarm ?? predecessors.get(job)?.id ?? swarm, namesake] =
      condition === "ready" ? [swarm] : (idsByName.get(job) ?? []);
    if (namesake) throw refuse("several jobs of this call have that name");
    if (condition === "ready" && !swarm) throw refuse("there is no such swarm, and only a swarm can be ready");
    if (id === undefined) throw refuse("it is not in this call, and is none of your jobs");
    if (id !== swarm) return { job: id, condition };
    if (condition === "failed" || condition === "finished")
      throw refuse('a swarm never ends, so it can only be "ready"');
    return { job: id, condition: "ready" };
  };
  const planned = mapAll(named, ({ manifest, path, id, name }) =>
    within(path, () => {
      const [admitted, after] = both(
        () => admitWithParties(parties(), catalog, placed(catalog, manifest, actor), { actor, caller, shared }),
        () => manifest.spec.after && mapAll(manifest.spec.after, resolve),
      );
      const kind = jobs.workloads.kindFor(admitted.spec) ?? admitted.kind;
      const definition = { ...admitted, kind, spec: after ? { ...admitted.spec, after } : admitted.spec };
      return {
        id,
        name,
        owner: actor.user,
        definition: prioritized(clusters, catalog, actor, definition),
        awaiting: after ?? [],
        path,
      };
    }),
  );
  const cycle = findCycle(planned);
  if (!cycle?.[0]) return planned;
  const names = [...cycle, cycle[0]].map(({ name }) => name);
  const shown = names.length > 12 ? [...names.slice(0, 6), "…", ...names.slice(-2)] : names;
  const message = `these jobs wait for each other: ${shown.join(" after ")}`;
  throw errorAt("DependencyCycle", [...cycle[0].path, "spec", "after"], message);
}

/** A class that the job names is refused as its number would be. One that it only inherits is cut to what is allowed. */
function prioritized(clusters: Clusters, catalog: Catalog, actor: Actor, definition: JobDefinition): JobDefinition {
  const { spec } = definition;
  const found = findClass(clusters, catalog, definition);
  if (!found) return definition;
  if (spec.priorityClass?.name !== undefined && spec.priority === 0) {
    checkPriority(catalog, actor, { ...spec, priority: found.priority }, "priorityClass");
  }
  return withClass(catalog, definition, found);
}

/** Creates planned jobs, and cannot fail. */
export function createJobs(jobs: Jobs, planned: readonly PlannedJob[], predecessors: Predecessors): LiveJob[] {
  const final = [...predecessors.values()].filter(({ state }) => jobLifecycle.isFinal(state));
  const ended = new Map(final.map((record) => [record.id, record]));
  return planned.map((plan) => {
    const { awaiting } = plan;
    // The job is indexed as a dependent only of the jobs that have not ended.
    const job = jobs.create({ ...plan, awaiting: awaiting.filter(({ job }) => !ended.has(job)) });
    job.update({ awaiting });
    // A swarm that is ready already says so when it is next reconciled.
    for (const { job: id, condition } of awaiting) if (condition === "ready") jobs.get(id)?.touch();
    for (const record of new Set(awaiting.flatMap(({ job: id }) => ended.get(id) ?? []))) dependencyEnded(job, record);
    return job;
  });
}

/** Searches depth first with an explicit stack, since a chain can be thousands of jobs long. */
function findCycle<Job extends PlannedJob>(jobs: readonly Job[]): Job[] | undefined {
  const unvisited = new Map(jobs.filter(({ awaiting }) => awaiting.length > 0).map((job) => [job.id, job]));
  const trail: { job: Job; next: number }[] = [];
  const onTrail = new Map<string, number>();
  const enter = (job: Job): void => {
    unvisited.delete(job.id);
    onTrail.set(job.id, trail.push({ job, next: 0 }) - 1);
  };
  for (const start of unvisited.values()) {
    enter(start);
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      const id = top.job.awaiting[top.next++]?.job;
      const next = unvisited.get(id ?? "");
      if (id === undefined) onTrail.delete(trail.pop()?.job.id ?? "");
      else if (onTrail.has(id)) return trail.slice(onTrail.get(id)).map(({ job }) => job);
      else if (next) enter(next);
    }
  }
  return undefined;
}
