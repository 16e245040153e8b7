import { errorAt } from "../../../model/errors.ts";
import type { Group, ValidJob } from "../../../model/schemas/job.ts";
import type { StoredJob } from "../../../store/records.ts";
import { digestOf } from "../../kernel/digest.ts";
import type { World } from "../../world.ts";
import { digestOfOffers, groupsAt, withGroups } from "./definition.ts";

type Update = (() => void) | undefined;

/** `planOwn` deals with the groups that run here. What the other parties see of a change, they must approve anew. */
export function planJointUpdate(
  world: World,
  { record, definition }: StoredJob,
  manifest: ValidJob,
  planOwn: (own: ValidJob) => Update,
): Update {
  const { groups: before = [], parties = [] } = definition.joint ?? {};
  const { groups, timeLimit = definition.spec.timeLimit } = manifest.spec;
  const refuse = (why: string): Error =>
    errorAt("Conflict", ["spec"], `job ${record.name} ${why}; to make a new job, use submit`);
  const fixed = (all: readonly Group[]): string => digestOf(all.map((group) => ({ ...group, replicas: 0 })));
  if (fixed(groups) !== fixed(before))
    throw refuse("exists, and apply changes only its priority, preemptOwn, time limit and replicas");

  const updateOwn = planOwn({ ...manifest, spec: { ...manifest.spec, groups: groupsAt(groups, parties) } });
  const changed = withGroups({ ...definition, spec: { ...definition.spec, timeLimit } }, groups);
  if (digestOfOffers(changed) === digestOfOffers(definition)) return updateOwn;
  const job = record.finishedAtMs === undefined ? world.jobs.get(record.id) : undefined;
  if (!job || record.joint?.hasStarted) throw refuse("is past its start, so what its parties approved is fixed");
  return () => {
    const { id, name, state, attempt } = record;
    if (updateOwn) updateOwn();
    else world.ledger.record({ kind: "Job", name, job: id, attempt, event: "Updated", state });
    job.definition = withGroups(job.definition, groups);
    world.ledger.changes.definitions.set(id, job.definition);
    world.jobs.save(job);
  };
}
