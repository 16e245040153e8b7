import type { OwningJob } from "../../../executors/pods.ts";
import { parseDuration } from "../../../model/duration.ts";
import type { JobSpec } from "../../../model/schemas/job.ts";
import type { JobSource } from "../../../store/observed-record.ts";
import { highestPriority } from "../../access/index.ts";
import type { Catalog } from "../../clusters/index.ts";
import type { Jobs } from "../../jobs/index.ts";
import type { ObservedJob } from "./observed-job.ts";
import { queueOfJob } from "./queue-choice.ts";

type Place = Pick<JobSource, "cluster" | "namespace" | "inherited">;

/** What a submitted object makes is its submitter's, so that it counts against that person's limits. */
export function newJob(
  jobs: Jobs,
  catalog: Catalog,
  { cluster, namespace }: Place,
  owningJob: OwningJob,
  parent?: ObservedJob,
): ObservedJob {
  const { key, name, kind, ownerId } = owningJob;
  const submitted = parent?.source.submitted || parent?.source.inherited ? parent : undefined;
  const { person = owningJob.person, byUser } = submitted?.definition ?? {};
  const inherited = submitted && { queue: submitted.spec.queue, priority: submitted.spec.priority };
  const source = { cluster, namespace, kind, key, ownerId, inherited };
  const rest = { gang: "none" as const, retries: 0, groups: [], preemptOwn: submitted?.spec.preemptOwn };
  const spec = Object.assign(termsFor(catalog, source, owningJob, byUser), rest);
  const definition = { kind: "pods", spec, fromOwnMachine: false, person, byUser, source };
  const owner = submitted?.record.owner ?? `namespace:${namespace}`;
  return jobs.create({ id: jobs.newId(), name, owner, definition, awaiting: [], cluster }) as ObservedJob;
}

/**
 * The pods exist already, so a time limit or a priority above the queue's is cut to it and not refused. `isByUser` is
 * for what the object of someone who is no admin has made, with Muster's permissions and not with that person's.
 */
export function termsFor(
  catalog: Catalog,
  place: Place,
  owningJob: OwningJob,
  isByUser = false,
): Pick<JobSpec, "queue" | "priority" | "timeLimit" | "pendingTtl" | "ttl"> {
  const { timeLimit, pendingTtl, ttl } = owningJob;
  const { inherited } = place;
  const queue = owningJob.queue === inherited?.queue ? inherited.queue : queueOfJob(catalog, owningJob, place);
  const most = isByUser ? highestPriority(catalog, queue) : catalog.inherited(queue, "maxPriority");
  const asked = owningJob.priority || (inherited?.priority ?? 0);
  const priority = Math.min(asked, most ?? asked);
  const limits = [timeLimit ?? catalog.inherited(queue, "defaultTimeLimit"), catalog.inherited(queue, "maxTimeLimit")];
  const [shortest] = limits.filter((limit) => limit !== undefined).sort((a, b) => parseDuration(a) - parseDuration(b));
  return { queue, priority, timeLimit: shortest, pendingTtl, ttl };
}
