import type { Actor } from "../../auth/actor.ts";
import { both, MusterError, mapAllInSteps, within } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { ValidJob } from "../../model/schemas/job.ts";
import type { Item } from "../../model/schemas/manifest.ts";
import { SWARM_JOB_PREFIX } from "../../model/swarm-names.ts";
import type { Clock } from "../../runtime/clock.ts";
import { mapInSteps, type Steps } from "../../runtime/steps.ts";
import type { JobDefinition } from "../../store/records.ts";
import { checkPriority, refuseHidden } from "../access/index.ts";
import type { Catalog, Clusters } from "../clusters/index.ts";
import {
  detachRows,
  digestRows,
  findClass,
  inItsQueue,
  type JobLookup,
  type Jobs,
  type LiveJob,
  type PlannedJob,
  placed,
  requireRows,
  withClass,
  withQueueDefaults,
} from "../jobs/index.ts";
import { checkNotify, type NotificationOptions } from "../notifications/index.ts";
import type { PartiesRef, SharedPlan } from "../parties/index.ts";
import { admitWithParties } from "../workloads/joint/index.ts";
import type { Applicant } from "../workloads/swarm/index.ts";
import { beginWaiting, cycleError, endedAmong, findCycle, findJobs, type Predecessors, resolveAfter } from "./after.ts";
import { type InputJob, withInputs } from "./inputs.ts";

export function findPredecessors(
  deps: { readonly lookup: JobLookup; readonly clock: Clock },
  actor: Actor,
  items: readonly Item<ValidJob>[],
): Promise<Predecessors> {
  const named = new Set(
    items.flatMap(({ manifest: { spec } }) => [...(spec.after ?? []), ...(spec.inputs ?? [])]).map(({ job }) => job),
  );
  for (const { manifest } of items) named.delete(manifest.metadata.name);
  if (named.size > LIMITS.dependencies) {
    const limit = `the jobs of one call may wait for at most ${LIMITS.dependencies} others`;
    throw new MusterError("TooLarge", `${limit}; submit them in several calls`);
  }
  return findJobs(deps, actor, named);
}

/** Checks jobs and turns the names in their `after` into ids. It changes nothing. */
export function* planJobs(
  { jobs, parties, clusters, channels }: { jobs: Jobs; clusters: Clusters; parties: PartiesRef } & NotificationOptions,
  catalog: Catalog,
  items: readonly Item<ValidJob>[],
  { actor, caller, predecessors, shared }: Applicant & { predecessors: Predecessors; shared?: SharedPlan },
): Steps<PlannedJob[]> {
  for (const { manifest } of items) yield* digestRows(manifest.spec);
  const named = yield* mapInSteps(items, (item) => ({ ...item, id: jobs.newId(), name: item.manifest.metadata.name }));
  const idsByName = new Map<string, string[]>();
  for (const { name, id } of named) idsByName.get(name)?.push(id) ?? idsByName.set(name, [id]);
  const byId = new Map(named.map((item) => [item.id, item]));
  const jobsCalled = (reference: string): InputJob[] =>
    idsByName.get(reference)?.flatMap((id) => {
      const spec = byId.get(id)?.manifest.spec;
      return spec
        ? { record: { id, name: reference, owner: actor.user, queue: spec.queue }, definition: { spec } }
        : [];
    }) ?? [predecessors.get(reference) ?? []].flat();
  const admitNew = (manifest: ValidJob): JobDefinition => {
    const admitted = (job: ValidJob): JobDefinition =>
      admitWithParties(parties(), catalog, job, { actor, caller, shared });
    // A swarm's template is compared with each later one, so it stays as it was written.
    if (manifest.metadata.name.startsWith(SWARM_JOB_PREFIX)) return admitted(manifest);
    const { spec, fromQueue } = withQueueDefaults(catalog, inItsQueue(catalog, manifest).spec);
    return fromQueue ? { ...admitted({ ...manifest, spec }), fromQueue } : admitted(manifest);
  };
  const planned = yield* mapAllInSteps(named, ({ manifest: written, path, id, name }) =>
    within(path, () => {
      requireRows(written.spec);
      refuseHidden(written.spec);
      checkNotify({ channels }, actor, written.spec);
      // A hold is a part of the job's progress, so its stored spec has none.
      const { held, ...unheld } = written.spec;
      const { spec, rows } = detachRows(unheld);
      const [admitted, after] = both(
        () => admitNew(placed(catalog, { ...written, spec }, actor)),
        () => spec.after && resolveAfter(jobs, spec.after, predecessors, idsByName),
      );
      const kind = jobs.workloads.kindFor(admitted.spec) ?? admitted.kind;
      const resolved = { ...admitted, kind, spec: after ? { ...admitted.spec, after } : admitted.spec };
      const definition = withInputs(catalog, actor, resolved, jobsCalled);
      return {
        id,
        name,
        owner: actor.user,
        definition: prioritized(clusters, catalog, actor, definition),
        rows,
        awaiting: definition.spec.after ?? [],
        heldBy: held ? actor.user : undefined,
        path,
      };
    }),
  );
  const waiting = new Map(planned.filter(({ awaiting }) => awaiting.length > 0).map((job) => [job.id, job]));
  const cycle = findCycle([...waiting.values()], (id) => waiting.get(id));
  if (cycle) throw cycleError(cycle, cycle[0]?.path);
  yield* jobs.userLimits.checkRoomFor(planned);
  return planned;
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
export function createJobs(jobs: Jobs, planned: readonly PlannedJob[], predecessors: Predecessors): Steps<LiveJob[]> {
  const ended = endedAmong(predecessors);
  return mapInSteps(planned, (plan) =>
    beginWaiting(jobs, plan.awaiting, ended, (awaiting) => jobs.create({ ...plan, awaiting })),
  );
}
