// The ConfigMaps and Services that are made with a submitted object, and go with it.
import { configMapsNamedBy } from "../../../formats/kinds/config-maps.ts";
import { textAt, withValue } from "../../../formats/tree.ts";
import { type AnyObject, hasStatus, type Kind, namespacedKind } from "../../../kube/index.ts";
import type { Companion } from "../../../model/schemas/job-object.ts";
import type { ForeignObject, ObjectRefusal, ObjectSubmission } from "../../pods.ts";
import { JOB_LABEL } from "../marks.ts";
import { inParallel } from "../requests.ts";
import type { ClusterSession } from "../session.ts";

const KINDS: Readonly<Record<Companion["kind"], Kind>> = {
  ConfigMap: namespacedKind("v1", "ConfigMap", "configmaps"),
  Service: namespacedKind("v1", "Service", "services"),
};

/**
 * Each job has its own ConfigMaps, so that a file can be edited and submitted again. A Service keeps its name, which
 * programs refer to.
 */
function nameOf({ kind, metadata: { name } }: Companion, jobId: string): string {
  return kind === "Service" ? name : `${name.slice(0, 200).replace(/[.-]+$/, "")}-${jobId}`;
}

/** Returns the submitted object, changed to name its job's own ConfigMaps. */
export function withCompanions({ jobId, object, companions }: ObjectSubmission): ForeignObject {
  return configMapsNamedBy(object).reduce((changed, path) => {
    const own = companions.find(({ kind, metadata }) => kind === "ConfigMap" && metadata.name === textAt(object, path));
    return own ? withValue(changed, path, nameOf(own, jobId)) : changed;
  }, object);
}

/** Makes the companions. A Service that somebody has made already is used as it is. */
export async function makeCompanions(
  { client, marks }: ClusterSession,
  submission: ObjectSubmission,
): Promise<ObjectRefusal | undefined> {
  const { jobId, namespace, companions } = submission;
  for (const companion of companions) {
    const [kind, name] = [KINDS[companion.kind], nameOf(companion, jobId)];
    const labels = { ...companion.metadata.labels, ...marks.labels(jobId) };
    const draft = { ...companion, metadata: { ...companion.metadata, name, namespace, labels } };
    const made: AnyObject =
      (await client.find(kind, draft.metadata)) ?? (await client.create(kind, draft, { strict: true }));
    const other = made.metadata.labels?.[JOB_LABEL] ?? jobId;
    if (other === jobId) continue;
    return {
      type: "refused",
      message: `the ${kind.kind} ${name} is job ${other}'s, until its ttl or until it is deleted`,
    };
  }
  return undefined;
}

export async function removeCompanions(
  { client, marks }: ClusterSession,
  jobId: string,
  namespace: string,
): Promise<void> {
  for (const kind of Object.values(KINDS)) {
    try {
      const made = await client.list(kind, { namespace, labelSelector: marks.selector(jobId) });
      await inParallel(made, ({ metadata }) => client.delete(kind, metadata));
    } catch (error) {
      // Most jobs have no companions, and must be collected without these permissions too.
      if (!hasStatus(error, 403)) throw error;
    }
  }
}
