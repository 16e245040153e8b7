import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import { errorAt, mapAll, mapAllInSteps, within } from "../../model/errors.ts";
import type { Caller, ValidJob } from "../../model/schemas/job.ts";
import type { Item, ValidManifest } from "../../model/schemas/manifest.ts";
import { quote } from "../../model/wording.ts";
import { Slice } from "../../runtime/slices.ts";
import { mapInSteps, type Steps } from "../../runtime/steps.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayWriteQueue, requireManager } from "../access/index.ts";
import { type Catalog, fitConvertedQueues } from "../clusters/index.ts";
import type { DeclaredRecords } from "../declared/index.ts";
import type { Files } from "../files/index.ts";
import { digestRows, type JobLookup, keptCaller, placed, type Queues } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { ClusterWatchers } from "../loop/index.ts";
import type { NotificationOptions } from "../notifications/index.ts";
import {
  createJobs,
  findPredecessors,
  type Predecessors,
  planCluster,
  planJobs,
  planJobUpdate,
  planQueue,
} from "../planning/index.ts";
import {
  admitSwarm,
  asSwarm,
  checkRoomForSwarms,
  jobManifestOf,
  type PlanningDeps,
  planSwarmUpdate,
  type Swarms,
} from "../workloads/swarm/index.ts";
import { describeApplied, type Outcome } from "./outcomes.ts";

export interface Application {
  readonly items: readonly Item<ValidManifest>[];
  readonly caller?: Caller;
}

export interface ApplyDeps extends PlanningDeps, NotificationOptions, Pick<Kernel, "clock" | "committer" | "keyring"> {
  readonly audit: Audit;
  readonly catalog: Catalog;
  readonly lookup: JobLookup;
  readonly queues: Queues;
  readonly files: Files;
  readonly watchers: ClusterWatchers;
  readonly swarms: Swarms;
  readonly declared: DeclaredRecords;
}

/** What an application needs from the store. */
interface Found extends ReturnType<typeof fitConvertedQueues> {
  readonly existing: ReadonlyMap<ValidJob, StoredJob>;
  readonly newItems: readonly Item<ValidJob>[];
  readonly predecessors: Predecessors;
}

/** Creates or updates objects, all or none: everything is planned on a draft first. Calls must not overlap. */
export async function apply(deps: ApplyDeps, actor: Actor, application: Application): Promise<Outcome[]> {
  const { items, moved } = fitConvertedQueues(deps.catalog, application.items);
  const jobItems = ofKind(items, "Job");
  const existing = new Map<ValidJob, StoredJob>();
  const slice = new Slice(deps.clock);
  for (const item of jobItems) {
    if (slice.isOver) await slice.next();
    const job = await jobMeantBy(deps, actor, item);
    if (job) existing.set(item.manifest, job);
  }
  refuseRepeats(items, existing);
  const newItems = jobItems.filter(({ manifest }) => !existing.has(manifest));
  const swarmJobs = ofKind(items, "Swarm").map(({ manifest, path }) => ({ manifest: jobManifestOf(manifest), path }));
  await deps.files.snapshots.claim(actor, newItems);
  const predecessors = await findPredecessors(deps, actor, [...newItems, ...swarmJobs]);
  const found = { items, moved, existing, newItems, predecessors };
  return deps.committer.longChanges.make(planAndApply(deps, actor, application, found));
}

function* planAndApply(deps: ApplyDeps, actor: Actor, application: Application, found: Found): Steps<Outcome[]> {
  const { items, moved, existing, newItems, predecessors } = found;
  const [jobItems, swarmItems] = [ofKind(items, "Job"), ofKind(items, "Swarm")];
  const caller =
    jobItems.length + swarmItems.length > 0 ? keptCaller(deps.keyring, actor, application.caller) : undefined;
  const live = deps.catalog;
  deps.queues.provide(live.wanted);
  const before = live.copy();
  for (const { path } of ofKind(items, "Cluster")) within(path, () => requireAdmin(actor, "write a Cluster"));
  for (const { manifest, path } of ofKind(items, "Queue"))
    within(path, () => checkMayWriteQueue(live, actor, manifest));
  const draft = live.copy();
  for (const { name } of moved) draft.queues.delete(name);
  const outcomes = new Map<ValidManifest, Omit<Outcome, "manifest">>();
  mapAll(ofKind(items, "Cluster"), ({ manifest, path }) =>
    outcomes.set(manifest, { result: within(path, () => planCluster(deps, draft, manifest)) }),
  );
  yield* mapAllInSteps(ofKind(items, "Queue"), ({ manifest, path }) =>
    outcomes.set(manifest, { result: within(path, () => planQueue(deps, draft, manifest)) }),
  );
  const sharedItems = [...ofKind(items, "Link"), ...ofKind(items, "Dataset"), ...ofKind(items, "Grant")];
  const shared = deps.parties()?.plan(actor, draft, sharedItems);
  for (const [manifest, result] of shared?.results ?? []) outcomes.set(manifest, { result });
  for (const { manifest } of jobItems) yield* digestRows(manifest.spec);
  const updates = (yield* mapAllInSteps(jobItems, ({ manifest, path }) => {
    const job = existing.get(manifest);
    const update = job && within(path, () => planJobUpdate(deps, draft, actor, job, manifest));
    if (job) outcomes.set(manifest, { result: update ? "updated" : "unchanged", job });
    return update ?? [];
  })).flat();
  const newSwarms = (yield* mapAllInSteps(swarmItems, ({ manifest: written, path }) => {
    const swarm = deps.swarms.byName.get(written.metadata.name);
    const by = { actor, caller };
    const manifest =
      written.spec.queue === swarm?.spec.queue ? written : within(path, () => placed(draft, written, actor));
    if (!swarm)
      return { written, manifest, path, definition: within(path, () => admitSwarm(deps, draft, manifest, by)) };
    within(path, () => requireManager(live, actor, swarm.job.record, "change it"));
    within(path, () => deps.declared.refuseIfOwned(swarm, "change"));
    const update = within(path, () => planSwarmUpdate(deps, draft, swarm, manifest, by));
    outcomes.set(written, { result: update ? "updated" : "unchanged", swarm });
    if (update) updates.push(update);
    return [];
  })).flat();
  checkRoomForSwarms(
    deps,
    actor,
    swarmItems.map(({ manifest }) => manifest),
  );
  // New swarms' jobs are planned with the others, since either may be in the other's `after`.
  const all = [...newSwarms.map(({ written, path }) => ({ manifest: jobManifestOf(written), path })), ...newItems];
  const planned = (yield* planJobs(deps, draft, all, { actor, caller, predecessors, shared })).map((plan, at) => {
    const { definition } = newSwarms[at] ?? {};
    return definition ? asSwarm(plan, definition) : plan;
  });

  const changedQueues = [...draft.queues.values()].filter((record) => live.queues.get(record.name) !== record);
  for (const record of draft.clusters.values())
    if (live.clusters.get(record.name) !== record) deps.watchers.put(record);
  deps.queues.disown(moved);
  yield* mapInSteps(changedQueues, (record) => deps.queues.put(record));
  if (changedQueues.length > 0) deps.jobs.touchAll();
  if (shared) yield* shared.carryOut();
  yield* mapInSteps(updates, (update) => update());
  const created = yield* createJobs(deps.jobs, planned, predecessors);
  for (const { written, manifest } of newSwarms) {
    const job = created.shift();
    outcomes.set(written, { result: "created", swarm: job && deps.swarms.create(job, manifest) });
  }
  for (const [at, { manifest }] of newItems.entries()) outcomes.set(manifest, { result: "created", job: created[at] });
  const applied = items.map(({ manifest }): Outcome => ({ manifest, result: "unchanged", ...outcomes.get(manifest) }));
  const { objects, detail } = yield* describeApplied(applied, before, live);
  if (objects.length > 0) deps.audit.record(actor, objects, detail);
  return applied;
}

/** Updates one job, which is named by the route and not by its manifest. */
export function updateJob(deps: ApplyDeps, actor: Actor, job: StoredJob, manifest: ValidJob): void {
  const { id = job.record.id } = manifest.metadata;
  if (id !== job.record.id) {
    throw errorAt("Invalid", ["metadata", "id"], `the body has the id ${quote(id)}, and the route ${job.record.id}`);
  }
  planJobUpdate(deps, deps.catalog, actor, job, manifest)?.();
}

/** The job with the manifest's id, or if it has none, the actor's newest of its name. Undefined for a new job. */
async function jobMeantBy(
  { lookup, catalog, jobs }: ApplyDeps,
  actor: Actor,
  { manifest, path }: Item<ValidJob>,
): Promise<StoredJob | undefined> {
  const { id, name } = manifest.metadata;
  if (id === undefined) return lookup.byName(actor, name);
  const job = await lookup.byId(id);
  const namesake = job ? undefined : await lookup.byName(actor, name);
  return within(path, () => {
    if (namesake) {
      const advice = `to change your newest ${name} (${namesake.record.id}), remove the id; to make a new job, use submit`;
      throw errorAt("NotFound", ["metadata", "id"], `no job has the id ${quote(id)}; ${advice}`);
    }
    // It was exported from another installation, or has been deleted since.
    if (!job) return undefined;
    requireManager(catalog, actor, job.record, "change it");
    jobs.workloads.refuseIfUnlisted(job);
    if (job.record.name === name) return job;
    const advice = "a job keeps its name; to make a new job, remove the id";
    throw errorAt("Conflict", ["metadata", "name"], `job ${id} is called ${job.record.name}, and ${advice}`);
  });
}

function ofKind<Kind extends ValidManifest["kind"]>(
  items: readonly Item<ValidManifest>[],
  kind: Kind,
): Item<Extract<ValidManifest, { kind: Kind }>>[] {
  return items.filter((item): item is Item<Extract<ValidManifest, { kind: Kind }>> => item.manifest.kind === kind);
}

function refuseRepeats(items: readonly Item<ValidManifest>[], jobs: ReadonlyMap<ValidManifest, StoredJob>): void {
  const seen = new Set<string>();
  for (const { manifest, path } of items) {
    const title = `${manifest.kind} ${manifest.metadata.name}`;
    const key = jobs.get(manifest)?.record.id ?? title;
    if (seen.has(key)) throw errorAt("Invalid", [...path, "metadata", "name"], `${title} is given twice`);
    seen.add(key);
  }
}
