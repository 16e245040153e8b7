import { errorAt, within } from "../../model/errors.ts";
import type { Caller, ValidJob } from "../../model/schemas/job.ts";
import type { ValidManifest } from "../../model/schemas/manifest.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import type { StoredJob } from "../../store/records.ts";
import { jobByName } from "../lookup.ts";
import type { Actor, World } from "../world.ts";
import { planCluster, planQueue } from "./declare.ts";
import { createJobs, findPredecessors, type Item, planJobs } from "./new-jobs.ts";
import { planJobUpdate } from "./update-job.ts";

export interface Application {
  readonly items: readonly Item<ValidManifest>[];
  readonly caller?: Caller;
}

export interface Outcome {
  readonly manifest: ValidManifest;
  readonly result: Applied["result"];
  readonly job?: StoredJob;
}

/** Creates or updates by name, all or nothing: everything is planned on a copy first. Calls must not overlap. */
export async function apply(world: World, actor: Actor, { items, caller }: Application): Promise<Outcome[]> {
  refuseRepeats(items);
  const jobItems = ofKind(items, "Job");
  const existing = new Map<string, StoredJob>();
  for (const { manifest } of jobItems) {
    const job = await jobByName(world, actor, manifest.metadata.name);
    if (job) existing.set(manifest.metadata.name, job);
  }
  const newItems = jobItems.filter(({ manifest }) => !existing.has(manifest.metadata.name));
  const predecessors = await findPredecessors(world, actor, newItems);

  const live = world.clusters.catalog;
  const draft = live.copy();
  const outcomes = new Map<ValidManifest, Omit<Outcome, "manifest">>();
  for (const { manifest, path } of ofKind(items, "Cluster")) {
    outcomes.set(manifest, { result: within(path, () => planCluster(world, draft, manifest)) });
  }
  for (const { manifest, path } of ofKind(items, "Queue")) {
    outcomes.set(manifest, { result: within(path, () => planQueue(world, draft, manifest)) });
  }
  const updates = jobItems.flatMap(({ manifest, path }) => {
    const job = existing.get(manifest.metadata.name);
    const update = job && within(path, () => planJobUpdate(world, draft, job, manifest));
    if (job) outcomes.set(manifest, { result: update ? "updated" : "unchanged", job });
    return update ?? [];
  });
  const planned = planJobs(world, draft, newItems, { actor, caller, predecessors });

  const changedQueues = [...draft.queues.values()].filter((record) => live.queues.get(record.name) !== record);
  for (const record of draft.clusters.values())
    if (live.clusters.get(record.name) !== record) world.clusters.put(record);
  for (const record of changedQueues) world.queues.put(record);
  if (changedQueues.length > 0) world.jobs.touchAll();
  for (const update of updates) update();
  const created = createJobs(world, planned, predecessors);
  for (const [at, { manifest }] of newItems.entries()) outcomes.set(manifest, { result: "created", job: created[at] });
  return items.map(({ manifest }) => ({ manifest, result: "unchanged", ...outcomes.get(manifest) }));
}

/** Updates one job, which is named by the route and not by its manifest. */
export function updateJob(world: World, job: StoredJob, manifest: ValidJob): void {
  planJobUpdate(world, world.clusters.catalog, job, manifest)?.();
}

function ofKind<Kind extends ValidManifest["kind"]>(
  items: readonly Item<ValidManifest>[],
  kind: Kind,
): Item<Extract<ValidManifest, { kind: Kind }>>[] {
  return items.filter((item): item is Item<Extract<ValidManifest, { kind: Kind }>> => item.manifest.kind === kind);
}

function refuseRepeats(items: readonly Item<ValidManifest>[]): void {
  const seen = new Set<string>();
  for (const { manifest, path } of items) {
    const title = `${manifest.kind} ${manifest.metadata.name}`;
    if (seen.has(title)) throw errorAt("Invalid", [...path, "metadata", "name"], `${title} is given twice`);
    seen.add(title);
  }
}
