import type { LogOptions } from "../../../executors/contract.ts";
import { MusterError } from "../../../model/errors.ts";
import type { LogChunk } from "../../../model/schemas/requests.ts";
import type { TaskRecord } from "../../../store/records.ts";
import { taskName } from "../../jobs/live-job.ts";
import { jobById } from "../../jobs/lookup.ts";
import type { World } from "../../world.ts";

/** A log that its party does not share is left out, unless it was asked for by name or there is no other. */
export async function copyRemoteLog(
  world: World,
  task: TaskRecord,
  { follow, signal, container, isAskedFor }: LogOptions & { readonly isAskedFor: boolean },
  write: (chunk: LogChunk) => Promise<void>,
): Promise<void> {
  const { party = "", attempt } = task;
  const name = taskName(task);
  const { record, definition } = (await jobById(world, task.job)) ?? {};
  const job = record?.joint?.members.find((member) => member.party === party)?.report?.job;
  const isOnlyOne = definition?.spec.groups.length === 0 && definition.joint?.parties.length === 1;
  try {
    if (container !== undefined)
      throw new MusterError("Forbidden", `of a task at ${party}, only the main container's log can be read`);
    if (job === undefined || !world.parties?.member(party))
      throw new MusterError("NotFound", `the logs are at ${party}, which is no longer linked`);
    for await (const output of world.parties.logs(party, { job, task: name, attempt }, { follow, signal })) {
      await write({ task: name, attempt, ...output });
    }
  } catch (error) {
    const isOutage = error instanceof MusterError && error.code === "Unavailable";
    const isShared = record?.joint?.members.some((member) => member.party === party && member.report?.sharesLogs);
    if (isAskedFor || isOnlyOne || (isOutage && isShared) || !(error instanceof MusterError)) throw error;
  }
}
