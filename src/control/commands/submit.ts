import { MusterError } from "../../model/errors.ts";
import type { Caller, ValidJob } from "../../model/schemas/job.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Actor, World } from "../world.ts";
import { digestOf } from "./digest.ts";
import { createJobs, findPredecessors, type Item, planJobs } from "./new-jobs.ts";

export interface Submission {
  readonly items: readonly Item<ValidJob>[];
  readonly caller?: Caller;
  readonly idempotencyKey?: string;
}

/** Makes all of the jobs or none. Calls with the same key must not overlap. */
export async function submit(world: World, actor: Actor, submission: Submission): Promise<StoredJob[]> {
  const { items, caller, idempotencyKey: key } = submission;
  const owner = actor.user;
  const digest = key === undefined ? "" : digestOf(items.map(({ manifest }) => manifest));
  const receipt = key === undefined ? undefined : await world.history.receipt(owner, key);
  if (receipt?.digest === digest) return jobsMadeBefore(world, receipt.jobs);
  if (receipt) throw new MusterError("IdempotencyKeyReused", "this Idempotency-Key was used for other jobs");

  const predecessors = await findPredecessors(world, actor, items);
  const planned = planJobs(world, world.clusters.catalog, items, { actor, caller, predecessors });
  if (key !== undefined) {
    const jobs = planned.map(({ id }) => id);
    world.ledger.changes.receipts.push({ owner, key, digest, jobs, createdAtMs: world.clock.now() });
  }
  world.audit.record(
    actor,
    planned.map(({ id }) => `Job/${id}`),
  );
  return createJobs(world, planned, predecessors);
}

async function jobsMadeBefore(world: World, ids: readonly string[]): Promise<StoredJob[]> {
  const jobs = await world.history.jobsById(ids);
  if (jobs.length === ids.length) return jobs;
  const found = new Set(jobs.map(({ record }) => record.id));
  const deleted = ids.find((id) => !found.has(id));
  throw new MusterError("Conflict", `this Idempotency-Key made ${deleted}, which has been deleted; use a new key`);
}
