import type { Caller, ValidJob } from "../../model/schemas/job.ts";
import type { StoredJob } from "../../store/records.ts";
import { keptCaller } from "../jobs/admission.ts";
import { createJobs, findPredecessors, type Item, planJobs } from "../planning/new-jobs.ts";
import type { Actor, World } from "../world.ts";
import { once } from "./receipts.ts";

export interface Submission {
  readonly items: readonly Item<ValidJob>[];
  readonly caller?: Caller;
  readonly idempotencyKey?: string;
  /** The submitter is about to read the jobs' output, and must get all of it. */
  readonly isAttached?: boolean;
}

/** Makes all of the jobs or none. Calls with the same key must not overlap. */
export function submit(world: World, actor: Actor, submission: Submission): Promise<StoredJob[]> {
  const { items, caller, idempotencyKey } = submission;
  return once(world, actor, { idempotencyKey, request: items.map(({ manifest }) => manifest) }, async () => {
    const predecessors = await findPredecessors(world, actor, items);
    return () => {
      const by = { actor, caller: keptCaller(world, actor, caller), predecessors };
      const planned = planJobs(world, world.clusters.catalog, items, by);
      world.audit.record(
        actor,
        planned.map(({ id }) => `Job/${id}`),
      );
      if (submission.isAttached) for (const { id } of planned) world.attachments.expectReader(id);
      return createJobs(world, planned, predecessors);
    };
  });
}
