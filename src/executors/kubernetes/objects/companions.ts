// The ConfigMaps, Services and runtimes that are made with a submitted object, and go with it.

import { configMapsNamedBy } from "../../../formats/kinds/config-maps.ts";
import { textAt, withValue } from "../../../formats/tree.ts";
import { type AnyObject, hasStatus, type Kind, namespacedKind } from "../../../kube/index.ts";
import type { Companion } from "../../../model/schemas/job-object.ts";
import type { ForeignObject, ObjectRefusal, ObjectSubmission } from "../../pods.ts";
import { JOB_LABEL } from "../marks.ts";
import { inParallel } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { TRAINING_RUNTIMES } from "./runtimes.ts";

const KINDS: Readonly<Record<Companion["kind"], Kind>> = {
  ConfigMap: namespacedKind("v1", "ConfigMap", "configmaps"),
  Service: namespacedKind("v1", "Service", "services"),
  TrainingRuntime: TRAINING_RUNTIMES,
};

/**
 * Each job has its own ConfigMaps, so that a file can be edited and submitted again. A Service keeps its name, which
 * programs refer to.
 */
function nameOf({ kind, metadata: { name } }: Companion, jobId: string): string {
  const stem = name.slice(0, 200).replace(/[.-]+$/, "");
  // Trainer reads a TorchTune runtime's model from what follows the first hyphen in its name.
  return { Service: name, ConfigMap: `${stem}-${jobId}`, TrainingRuntime: `${jobId}.${stem}` }[kind];
}

/** Returns the submitted object, changed to name its job's own ConfigMaps and runtime. */
export function withCompanions(submission: ObjectSubmission): ForeignObject {
  const runtime = submission.companions.find(({ kind }) => kind === "TrainingRuntime");
  const object = withOwnConfigMaps(submission.object, submission);
  if (!runtime) return object;
  return withValue(object, ["spec", "runtimeRef"], { kind: runtime.kind, name: nameOf(runtime, submission.jobId) });
}

function withOwnConfigMaps<Value>(value: Value, { jobId, companions }: ObjectSubmission): Value {
  return configMapsNamedBy(value).reduce((changed, path) => {
    const own = companions.find(({ kind, metadata }) => kind === "ConfigMap" && metadata.name === textAt(value, path));
    return own ? withValue(changed, path, nameOf(own, jobId)) : changed;
  }, value);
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
    const body = companion.kind === "TrainingRuntime" ? withOwnConfigMaps(companion, submission) : companion;
    const draft = { ...body, metadata: { ...companion.metadata, name, namespace, labels } };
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
      // Most jobs have no companions, and must be collected without these permissions and kinds too.
      if (!hasStatus(error, 403, 404)) throw error;
    }
  }
}
