import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { jsonPieces } from "../../model/pieces.ts";
import { digestOfTexts, withSortedKeys } from "../../runtime/digest.ts";
import { inSlices } from "../../runtime/slices.ts";
import { endingWith, type Steps } from "../../runtime/steps.ts";
import type { History } from "../../store/history.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";

/**
 * Makes jobs, unless a call with the same key has made them: then it returns those. Calls with one key must not
 * overlap. `prepare` reads what it needs, and returns the change, which is stored in one commit with its receipt.
 */
export async function once(
  { history, committer, clock }: Pick<Kernel, "history" | "committer" | "clock">,
  { user: owner }: Actor,
  { idempotencyKey: key, request }: { readonly idempotencyKey?: string; readonly request: unknown },
  prepare: () => Promise<Steps<StoredJob[]>>,
): Promise<StoredJob[]> {
  if (key === undefined) return committer.longChanges.make(await prepare());
  const digest = await inSlices(clock, digestOfTexts(jsonPieces(request, withSortedKeys)));
  const receipt = await history.receipt(owner, key);
  if (receipt?.digest === digest) return jobsMadeBefore(history, receipt.jobs);
  if (receipt) throw new MusterError("IdempotencyKeyReused", "this Idempotency-Key was used for other jobs");
  const addReceipt = (made: readonly StoredJob[]): void => {
    const jobs = made.map(({ record }) => record.id);
    committer.changes.receipts.push({ owner, key, digest, jobs, createdAtMs: clock.now() });
  };
  return committer.longChanges.make(endingWith(await prepare(), addReceipt));
}

async function jobsMadeBefore(history: History, ids: readonly string[]): Promise<StoredJob[]> {
  const jobs = await history.jobsById(ids);
  if (jobs.length === ids.length) return jobs;
  const found = new Set(jobs.map(({ record }) => record.id));
  const deleted = ids.find((id) => !found.has(id));
  throw new MusterError("Conflict", `this Idempotency-Key made ${deleted}, which has been deleted; use a new key`);
}
