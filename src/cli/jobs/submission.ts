import { randomUUID } from "node:crypto";
import type { MusterClient } from "../../client/client.ts";
import type { Job, JobManifest } from "../../model/schemas/job.ts";
import { persist, type Session } from "../connection/session.ts";
import { note } from "../output/terminal.ts";
import { stateOf, titleOf } from "./outcome.ts";

/** Enough to outlast a restart, and few enough that a wrong address is reported soon. */
const MOST_TRIES = 5;

/** Submits once, even if the answer is lost and the request has to be sent again. */
export function submitOnce(
  { client, caller }: Session,
  jobs: readonly JobManifest[],
  { attached }: { attached?: boolean } = {},
): Promise<Job[]> {
  const options = { idempotencyKey: randomUUID(), caller: caller(), attached };
  return persist(() => client.submit(jobs, options), MOST_TRIES);
}

/** By id, since after a lost answer the job's name would mean its retry. */
export async function retryOnce(client: MusterClient, job: string, fromScratch: boolean | undefined): Promise<Job[]> {
  const found = await client.get("jobs", job);
  const options = { idempotencyKey: randomUUID(), fromScratch };
  const jobs = await persist(() => client.retry(found.metadata.id, options), MOST_TRIES);
  if (found.status.retriedBy && jobs[0]) note(`${titleOf(found)} has been retried already, and ${stateOf(jobs[0])}`);
  return jobs;
}
