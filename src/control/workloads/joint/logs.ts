import type { LogOptions, Output } from "../../../executors/contract.ts";
import { MusterError } from "../../../model/errors.ts";
import type { TaskRecord } from "../../../store/records.ts";
import { taskName } from "../../jobs/index.ts";
import type { Parties } from "../../parties/index.ts";
import type { StoredJointJob } from "./joint-job.ts";

/** A log that its party does not share is left out, unless it was asked for by name or there is no other. */
export async function* readMembersLog(
  parties: Parties | undefined,
  { record, definition }: StoredJointJob,
  task: TaskRecord,
  { follow, signal, container, isAskedFor }: LogOptions & { readonly isAskedFor: boolean },
): AsyncGenerator<Output> {
  const { party = "", attempt } = task;
  const { job, sharesLogs } = record.joint?.members.find((member) => member.party === party)?.report ?? {};
  const isOnlyOne = definition.spec.groups.length === 0 && definition.joint?.parties.length === 1;
  try {
    if (container !== undefined)
      throw new MusterError("Forbidden", `of a task at ${party}, only the main container's log can be read`);
    if (job === undefined || !parties?.member(party))
      throw new MusterError("NotFound", `the logs are at ${party}, which is no longer linked`);
    yield* parties.logs(party, { job, task: taskName(task), attempt }, { follow, signal });
  } catch (error) {
    const isOutage = error instanceof MusterError && error.code === "Unavailable";
    if (isAskedFor || isOnlyOne || (isOutage && sharesLogs) || !(error instanceof MusterError)) throw error;
  }
}
