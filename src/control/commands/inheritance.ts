// What a retry takes over from the job that it retries.

import { MusterError } from "../../model/errors.ts";
import { type IndexRange, merged } from "../../model/indexes.ts";
import { madeVolumes } from "../../model/schemas/volume.ts";
import { list } from "../../model/wording.ts";
import type { History } from "../../store/history.ts";
import type { JobDefinition, JobRecord, StoredJob } from "../../store/records.ts";
import type { Catalog, Cleanups } from "../clusters/index.ts";

export type Inheritance = Pick<JobDefinition, "succeeded"> & Pick<JobRecord, "continues" | "volumesOf" | "cluster">;

export async function inheritanceFrom(history: History, old: StoredJob, isWhole = false): Promise<Inheritance> {
  const { id, continues = [], cluster } = old.record;
  const succeeded = isWhole ? undefined : await succeededTasks(history, old);
  const volumesOf = old.record.volumesOf ?? ((await hasUsedVolumes(history, old)) ? id : undefined);
  return { succeeded, continues: succeeded && [...continues, id], volumesOf, cluster: volumesOf && cluster };
}

/** Nothing may be awaited between this check and creating the retry, or the volumes could be removed meanwhile. */
export function checkVolumes(
  { cleanups, catalog }: { cleanups: Cleanups; catalog: Catalog },
  { record, definition }: StoredJob,
  { volumesOf, cluster = "" }: Inheritance,
): void {
  if (volumesOf === undefined) return;
  const refuse = (why: string): MusterError => {
    const volumes = `the volumes of job ${record.name} (${list(madeVolumes(definition.spec))})`;
    const advice = "to run all of it again on new ones, use retry --from-scratch";
    return new MusterError("VolumesGone", `${volumes} ${why}; ${advice}`);
  };
  if (!cleanups.isAhead(cluster, volumesOf)) throw refuse("were removed when its ttl had passed");
  if (!catalog.clustersFor(definition).includes(cluster)) throw refuse(`are on ${cluster}, which it may no longer use`);
}

/** Until a task has started the job's volumes are empty, and they may not even have been made. */
async function hasUsedVolumes(history: History, { record, definition }: StoredJob): Promise<boolean> {
  if (madeVolumes(definition.spec).length === 0) return false;
  for await (const { startedAtMs, party } of history.tasksOf(record)) {
    if (startedAtMs !== undefined && party === undefined) return true;
  }
  return false;
}

async function succeededTasks(
  history: History,
  { record, definition }: StoredJob,
): Promise<IndexRange[][] | undefined> {
  const { gang, groups } = definition.spec;
  if (gang !== "none" || !record.tasks.Completed) return undefined;
  const done = new Map(groups.map(({ name }, at) => [name, [...(definition.succeeded?.[at] ?? [])]]));
  for await (const { group, index } of history.tasksOf({ id: record.id }, ["Completed"])) {
    done.get(group)?.push([index, index]);
  }
  return [...done.values()].map(merged);
}
