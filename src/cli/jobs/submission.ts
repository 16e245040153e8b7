import { randomUUID } from "node:crypto";
import type { Job, JobManifest } from "../../model/schemas/job.ts";
import { persist, type Session } from "../connection/session.ts";

/** Enough to outlast a restart, and few enough that a wrong address is reported soon. */
const MOST_TRIES = 5;

/** Submits once, even if the answer is lost and the request has to be sent again. */
export function submitOnce({ client, caller }: Session, jobs: readonly JobManifest[]): Promise<Job[]> {
  const options = { idempotencyKey: randomUUID(), caller: caller() };
  return persist(() => client.submit(jobs, options), MOST_TRIES);
}
