// A pod cannot be refused as a submission can, so it waits for its queue to be put right.

import type { OwningJob } from "../../../executors/pods.ts";
import type { Person } from "../../../model/people.ts";
import { list, suggest } from "../../../model/wording.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { JobSource } from "../../../store/observed-record.ts";
import {
  type Catalog,
  nameIfAny,
  placeInQueue,
  queuesCalled,
  type Source,
  whyNotAdmitted,
  whyNotSelected,
  whyUnplaced,
} from "../../clusters/index.ts";
import type { ObservedJob } from "./observed-job.ts";

type Place = Pick<JobSource, "namespace" | "cluster">;

/** The queue that the placement rules give a job, or else the one that it names. */
export function queueOfJob(catalog: Catalog, owningJob: OwningJob, place: Place): string {
  const placed = catalog.hasPlacementRules ? queuePlaced(catalog, owningJob, place) : undefined;
  return placed ?? queueFor(catalog, queueNamed(catalog, owningJob, place) ?? owningJob.queue, place);
}

/** The queue that the job names, or else its namespace does. */
function queueNamed(catalog: Catalog, { queue, namesDefault }: OwningJob, place: Place): string | undefined {
  const own = namesDefault ? queue : nameIfAny(queue);
  return own ?? catalog.namespaces.get(place.cluster)?.get(place.namespace)?.defaultQueue;
}

/** The queue that a name means in a namespace. A name that means none or several stays as it is. */
function queueFor(catalog: Catalog, name: string, { namespace, cluster }: Place): string {
  const called = (written: string): string[] => queuesCalled(catalog, written, namespace, cluster);
  const exact = called(name);
  // YuniKorn does not tell upper case from lower.
  const [only, another] = exact.length > 0 ? exact : called(name.toLowerCase());
  return only !== undefined && another === undefined ? only : name;
}

/** Why a queue does not take the pods of a namespace, which are this person's if that is known. */
export function whyKeptOut(catalog: Catalog, queue: string, place: Place, person?: Person): Reason | undefined {
  const { namespace, cluster } = place;
  return whyNotAdmitted(catalog, queue, namespace, person) ?? whyNotSelected(catalog, queue, cluster, namespace);
}

function queuePlaced(catalog: Catalog, owningJob: OwningJob, place: Place): string | undefined {
  const admits = (draft: Catalog, queue: string): boolean => !whyKeptOut(draft, queue, place, owningJob.person);
  return placeInQueue(catalog, sourceOf(catalog, owningJob, place), admits);
}

function sourceOf(catalog: Catalog, owningJob: OwningJob, place: Place): Source {
  const { namespace, cluster } = place;
  return { named: queueNamed(catalog, owningJob, place), person: owningJob.person, namespace, cluster };
}

/** A job that the rules would now put elsewhere has an obstacle too, so that it is formed anew there. */
function whyMisplaced(catalog: Catalog, job: ObservedJob, lead: OwningJob | undefined): Reason | undefined {
  if (!lead || !catalog.hasPlacementRules) return undefined;
  const queue = queuePlaced(catalog, lead, job.source);
  if (queue === undefined) return whyUnplaced(sourceOf(catalog, lead, job.source));
  if (queue === job.record.queue) return undefined;
  return { reason: "QueuePolicy", message: `the placement rules now give it queue ${queue}` };
}

export function queueObstacle(catalog: Catalog, job: ObservedJob, hasBegun: boolean): Reason | undefined {
  const { record, source } = job;
  const { queue } = record;
  const lead = job.pods.values().next().value?.owningJob ?? job.objects?.owningJob;
  // These checks hold even if the job has begun, or one pod that names its own node would carry the rest in.
  const isAdmitted = queue === source.inherited?.queue;
  const refusal = isAdmitted
    ? undefined
    : (whyMisplaced(catalog, job, lead) ??
      whyKeptOut(catalog, queue, source, lead?.person) ??
      whyNotThere(catalog, queue, source.cluster));
  if (refusal || hasBegun) return refusal;
  if (catalog.wanted.has(queue)) return undefined;
  const meant = queuesCalled(catalog, queue, source.namespace, source.cluster);
  if (meant.length > 1) return { reason: "UnknownQueue", message: `queue "${queue}" could be ${list(meant, "or")}` };
  if (!catalog.queues.has(queue)) {
    const isElsewhere = queuesCalled(catalog, queue, undefined, source.cluster).length > 0;
    const hint = isElsewhere
      ? ` in namespace ${source.namespace}; give a queue the alias ${source.namespace}/${queue}, or apply a LocalQueue for it`
      : suggest(queue, catalog.queues.keys());
    return { reason: "UnknownQueue", message: `unknown queue "${queue}"${hint}` };
  }
  const closed = catalog.closedBy(queue);
  return closed && { reason: "QueueClosed", message: `queue ${closed.name} takes no new jobs` };
}

function whyNotThere(catalog: Catalog, queue: string, cluster: string): Reason | undefined {
  const allowed = catalog.inherited(queue, "clusters");
  if (!allowed || allowed.includes(cluster)) return undefined;
  return { reason: "QueuePolicy", message: `queue ${queue} may not use ${cluster}, only ${list(allowed)}` };
}
