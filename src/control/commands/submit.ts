import type { Actor } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import type { Caller, ValidJob } from "../../model/schemas/job.ts";
import type { Item } from "../../model/schemas/manifest.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Files } from "../files/index.ts";
import { type Attachments, type JobLookup, keptCaller, type LiveJob, type Queues } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { NotificationOptions } from "../notifications/index.ts";
import { createJobs, findPredecessors, type Predecessors, planJobs } from "../planning/index.ts";
import type { PlanningDeps } from "../workloads/swarm/index.ts";
import { once } from "./receipts.ts";

export interface SubmitDeps
  extends PlanningDeps,
    NotificationOptions,
    Pick<Kernel, "clock" | "committer" | "history" | "keyring"> {
  readonly lookup: JobLookup;
  readonly queues: Queues;
  readonly files: Files;
  readonly audit: Audit;
  readonly attachments: Attachments;
}

export interface Submission {
  readonly items: readonly Item<ValidJob>[];
  readonly caller?: Caller;
  readonly idempotencyKey?: string;
  /** The submitter is about to read the jobs' output, and must get all of it. */
  readonly isAttached?: boolean;
}

/** Makes all of the jobs or none. Calls with the same key must not overlap. */
export function submit(deps: SubmitDeps, actor: Actor, submission: Submission): Promise<StoredJob[]> {
  const { items, idempotencyKey } = submission;
  return once(deps, actor, { idempotencyKey, request: items.map(({ manifest }) => manifest) }, async () => {
    await deps.files.snapshots.claim(actor, items);
    return makeJobs(deps, actor, submission, await findPredecessors(deps, actor, items));
  });
}

function* makeJobs(
  deps: SubmitDeps,
  actor: Actor,
  submission: Submission,
  predecessors: Predecessors,
): Steps<LiveJob[]> {
  const { catalog } = deps.clusters;
  deps.queues.provide(catalog.wanted);
  const by = { actor, caller: keptCaller(deps.keyring, actor, submission.caller), predecessors };
  const planned = yield* planJobs(deps, catalog, submission.items, by);
  const titles = planned.map(({ id }) => `Job/${id}`);
  deps.audit.record(actor, titles);
  if (submission.isAttached) for (const { id } of planned) deps.attachments.expectReader(id);
  return yield* createJobs(deps.jobs, planned, predecessors);
}
