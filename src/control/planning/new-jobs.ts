import { both, errorAt, mapAll, type Path, within } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency, ValidJob } from "../../model/schemas/job.ts";
import { swarmJobName } from "../../model/swarm-names.ts";
import { quote } from "../../model/wording.ts";
import type { StoredCaller } from "../../store/callers.ts";
import type { JobRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/catalog.ts";
import { noticeEnd } from "../jobs/dependencies.ts";
import { firstRecord, type PlannedJob } from "../jobs/first-record.ts";
import { LiveJob } from "../jobs/live-job.ts";
import { findJob } from "../jobs/lookup.ts";
import { noteJob } from "../jobs/moves.ts";
import type { SharedPlan } from "../parties/port.ts";
import { admitWithParties } from "../workloads/joint/admission.ts";
import type { Actor, World } from "../world.ts";

/** A manifest, and where it stands in the request. */
export interface Item<Manifest> {
  readonly manifest: Manifest;
  readonly path: Path;
}

/** The jobs outside a call that its `after` lists name, by what they are called there. */
export type Predecessors = ReadonlyMap<string, JobRecord>;

export async function findPredecessors(
  world: World,
  actor: Actor,
  items: readonly Item<ValidJob>[],
): Promise<Predecessors> {
  const found = new Map<string, JobRecord>();
  const named = new Set(items.flatMap(({ manifest }) => manifest.spec.after?.map(({ job }) => job) ?? []));
  for (const { manifest } of items) named.delete(manifest.metadata.name);
  for (const reference of named) {
    const job = await findJob(world, actor, reference);
    if (job) found.set(reference, job.record);
  }
  return found;
}

/** Checks jobs and turns the names in their `after` into ids. It changes nothing. */
export function planJobs(
  world: World,
  catalog: Catalog,
  items: readonly Item<ValidJob>[],
  {
    actor,
    caller,
    predecessors,
    shared,
  }: { actor: Actor; caller?: StoredCaller; predecessors: Predecessors; shared?: SharedPlan },
): PlannedJob[] {
  const named = items.map((item) => ({ ...item, id: world.newJobId(), name: item.manifest.metadata.name }));
  const idsByName = new Map<string, string[]>();
  for (const { name, id } of named) idsByName.get(name)?.push(id) ?? idsByName.set(name, [id]);
  const resolve = ({ job, condition }: Dependency, at: number): Dependency => {
    const refuse = (why: string): Error =>
      errorAt("UnknownDependency", ["spec", "after", at], `cannot wait for ${quote(job)}: ${why}`);
    const [newSwarm] = idsByName.get(swarmJobName(job)) ?? [];
    const swarm = newSwarm ?? world.swarms.find(job)?.id;
    const [id = newSwarm ?? predecessors.get(job)?.id ?? swarm, twin] =
      condition === "ready" ? [swarm] : (idsByName.get(job) ?? []);
    if (twin) throw refuse("several jobs of this call have that name");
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
        () => admitWithParties(world, catalog, manifest, { actor, caller, shared }),
        () => manifest.spec.after && mapAll(manifest.spec.after, resolve),
      );
      const definition = after ? { ...admitted, spec: { ...admitted.spec, after } } : admitted;
      return { id, name, owner: actor.user, definition, awaiting: after ?? [], path };
    }),
  );
  const cycle = findCycle(planned);
  if (!cycle?.[0]) return planned;
  const names = [...cycle, cycle[0]].map(({ name }) => name);
  const shown = names.length > 12 ? [...names.slice(0, 6), "…", ...names.slice(-2)] : names;
  const message = `these jobs wait for each other: ${shown.join(" after ")}`;
  throw errorAt("DependencyCycle", [...cycle[0].path, "spec", "after"], message);
}

/** The same for a job that is alone in its call. */
export function planJob(world: World, manifest: ValidJob, actor: Actor, predecessors: Predecessors): PlannedJob {
  return planJobs(world, world.clusters.catalog, [{ manifest, path: [] }], { actor, predecessors })[0] as PlannedJob;
}

/** Makes planned jobs. It cannot fail. */
export function createJobs(world: World, planned: readonly PlannedJob[], predecessors: Predecessors): LiveJob[] {
  const ended = endedAmong(predecessors);
  return planned.map((plan) => makeJob(world, plan, ended));
}

export function createJob(world: World, plan: PlannedJob, predecessors: Predecessors = new Map()): LiveJob {
  return makeJob(world, plan, endedAmong(predecessors));
}

/** By id. */
function endedAmong(predecessors: Predecessors): Map<string, JobRecord> {
  const ended = [...predecessors.values()].filter(({ state }) => jobLifecycle.isFinal(state));
  return new Map(ended.map((record) => [record.id, record]));
}

function makeJob(world: World, plan: PlannedJob, ended: ReadonlyMap<string, JobRecord>): LiveJob {
  const { definition, awaiting } = plan;
  const stillToEnd = awaiting.filter(({ job }) => !ended.has(job));
  const job = new LiveJob({ definition, record: firstRecord(world, { ...plan, awaiting: stillToEnd }) });
  world.jobs.add(job);
  world.ledger.changes.definitions.set(job.id, definition);
  noteJob(world, job, "Created");
  job.record.awaiting = [...awaiting];
  // One that is ready already says so when it is next looked at.
  for (const { job: id } of awaiting) {
    const swarm = world.swarms.find(id);
    if (swarm) world.jobs.touch(swarm.job);
  }
  for (const record of new Set(awaiting.flatMap(({ job: id }) => ended.get(id) ?? []))) noticeEnd(world, job, record);
  return job;
}

/** Depth first, with a stack of its own, since a chain can be thousands long. */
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
