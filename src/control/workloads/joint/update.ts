import { errorAt } from "../../../model/errors.ts";
import type { Group, ValidJob } from "../../../model/schemas/job.ts";
import { digestOf } from "../../../runtime/digest.ts";
import type { JobRecord } from "../../../store/records.ts";
import type { Jobs, PlannedChange } from "../../jobs/index.ts";
import { digestOfOffers, groupsAt, withGroups } from "./definition.ts";
import type { StoredJointJob } from "./joint-job.ts";

const PAST_ITS_START = "is past its start, so what its parties approved is fixed";

/** `planOwn` plans for the groups that run here. The other parties must approve anew any change that they can see. */
export function planJointUpdate(
  jobs: Jobs,
  { record, definition }: StoredJointJob,
  manifest: ValidJob,
  planOwn: (own: ValidJob) => PlannedChange,
): PlannedChange {
  const { groups: before = [], parties = [] } = definition.joint ?? {};
  const { groups, timeLimit = definition.spec.timeLimit } = manifest.spec;
  const fixed = (all: readonly Group[]): string => digestOf(all.map((group) => ({ ...group, replicas: 0 })));
  if (fixed(groups) !== fixed(before))
    throw refusal(record, "exists, and apply changes only its priority, preemptOwn, time limit and replicas");

  const updateOwn = planOwn({ ...manifest, spec: { ...manifest.spec, groups: groupsAt(groups, parties) } });
  const changed = withGroups({ ...definition, spec: { ...definition.spec, timeLimit } }, groups);
  if (digestOfOffers(changed) === digestOfOffers(definition)) return updateOwn;
  const job = record.finishedAtMs === undefined ? jobs.get(record.id) : undefined;
  if (!job) throw refusal(record, PAST_ITS_START);
  refuseIfStarted(record);
  return () => {
    if (updateOwn) updateOwn();
    else job.recordEvent("Updated");
    job.revise(withGroups(job.definition, groups));
  };
}

export function refuseIfStarted(record: StoredJointJob["record"]): void {
  if (record.joint?.hasStarted) throw refusal(record, PAST_ITS_START);
}

function refusal({ name }: JobRecord, why: string): Error {
  return errorAt("Conflict", ["spec"], `job ${name} ${why}; to make a new job, use submit`);
}
