// A pod cannot be refused as a submission can, so it waits for its queue to be put right.

import { list, suggest } from "../../../model/wording.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { JobSource } from "../../../store/observed-record.ts";
import { type Catalog, queuesCalled, whyNotAdmitted } from "../../clusters/index.ts";
import type { ObservedJob } from "./observed-job.ts";

/** The queue that a name means in a namespace. A name that means none or several stays as it is. */
export function queueFor(
  catalog: Catalog,
  name: string,
  { namespace, cluster }: Pick<JobSource, "namespace" | "cluster">,
): string {
  const called = (written: string): string[] => queuesCalled(catalog, written, namespace, cluster);
  const exact = called(name);
  // YuniKorn does not tell upper case from lower.
  const [only, another] = exact.length > 0 ? exact : called(name.toLowerCase());
  return only !== undefined && another === undefined ? only : name;
}

export function queueObstacle(
  catalog: Catalog,
  { record: { queue }, source }: ObservedJob,
  hasBegun: boolean,
): Reason | undefined {
  // These checks hold even if the job has begun, or one pod that names its own node would carry the rest in.
  const refusal = whyNotAdmitted(catalog, queue, source.namespace) ?? whyNotThere(catalog, queue, source.cluster);
  if (refusal || hasBegun) return refusal;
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
