import type { OwningJob } from "../../../executors/pods.ts";
import { parseDuration } from "../../../model/duration.ts";
import type { JobSpec } from "../../../model/schemas/job.ts";
import type { JobSource } from "../../../store/observed-record.ts";
import { highestPriority } from "../../access/index.ts";
import type { Catalog } from "../../clusters/index.ts";
import type { Jobs } from "../../jobs/index.ts";
import type { ObservedJob } from "./observed-job.ts";
import { queueOfJob } from "./queue-choice.ts";

type Place = Pick<JobSource, "cluster" | "namespace">;

export function newJob(jobs: Jobs, catalog: Catalog, place: Place, owningJob: OwningJob): ObservedJob {
  const { key, name, kind, ownerId, person } = owningJob;
  const { cluster, namespace } = place;
  const spec = Object.assign(termsFor(catalog, place, owningJob), { gang: "none" as const, retries: 0, groups: [] });
  const definition = {
    kind: "pods",
    spec,
    fromOwnMachine: false,
    person,
    source: { cluster, namespace, kind, key, ownerId },
  };
  const owner = `namespace:${namespace}`;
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
  const queue = queueOfJob(catalog, owningJob, place);
  const most = isByUser ? highestPriority(catalog, queue) : catalog.inherited(queue, "maxPriority");
  const priority = Math.min(owningJob.priority, most ?? owningJob.priority);
  const limits = [timeLimit ?? catalog.inherited(queue, "defaultTimeLimit"), catalog.inherited(queue, "maxTimeLimit")];
  const [shortest] = limits.filter((limit) => limit !== undefined).sort((a, b) => parseDuration(a) - parseDuration(b));
  return { queue, priority, timeLimit: shortest, pendingTtl, ttl };
}
