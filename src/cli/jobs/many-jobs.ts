// Reads thousands of jobs in a few requests, since a user may send only so many a second.

import type { MusterClient } from "../../client/client.ts";
import { findJobOrTask, type JobOrTask } from "../../client/job-or-task.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Job } from "../../model/schemas/job.ts";

/** Up to this many jobs are asked for one by one. */
export const FEW = 20;
/** Among the caller's newest jobs, so many are looked through for each that is named. */
const LOOKS_PER_NAME = 4;
export const JOBS_TO_A_REQUEST = LIMITS.numbers;

/** A long list of names is mostly the ids that `muster submit` has just printed. */
export async function findAll(client: MusterClient, names: readonly string[]): Promise<JobOrTask[]> {
  const [wanted, byId] = [new Set(names), new Map<string, Job>()];
  let looks = LOOKS_PER_NAME * wanted.size;
  for await (const job of wanted.size > FEW ? client.all("jobs", { limit: JOBS_TO_A_REQUEST }) : []) {
    if (wanted.has(job.metadata.id)) byId.set(job.metadata.id, job);
    if (byId.size === wanted.size || --looks === 0) break;
  }
  const found: JobOrTask[] = [];
  for (const name of names) {
    const job = byId.get(name);
    found.push(job ? { job } : await findJobOrTask(client, name));
  }
  return found;
}

/** Returns the jobs as they are now, in the same order. Their tasks are not read again. */
export async function readAgain(client: MusterClient, all: readonly JobOrTask[]): Promise<JobOrTask[]> {
  const byId = new Map<string, Job>();
  for (let at = 0; all.length > FEW && at < all.length; at += JOBS_TO_A_REQUEST) {
    const numbers = all.slice(at, at + JOBS_TO_A_REQUEST).map(({ job }) => job.metadata.number);
    const query = { numbers: numbers.join(), allUsers: true, limit: JOBS_TO_A_REQUEST };
    for await (const job of client.all("jobs", query)) byId.set(job.metadata.id, job);
  }
  const latest: JobOrTask[] = [];
  for (const { job, task } of all) {
    const { id } = job.metadata;
    latest.push({ job: byId.get(id) ?? (await client.get("jobs", id)), task });
  }
  return latest;
}
