import { markedAt } from "../../../formats/dialects/values.ts";
import { runtimeOf } from "../../../formats/jobs/beside.ts";
import { JOB_SET, type PodTarget, retargetPods } from "../../../formats/kinds/index.ts";
import { RUNTIME_JOB_SET, RUNTIME_KINDS, runtimeRefOf, TRAINER_API } from "../../../formats/kinds/train-job.ts";
import { mappingAt, valueAt, withValue } from "../../../formats/tree.ts";
import { type AnyObject, clusterKind, type Follower, hasStatus, namespacedKind } from "../../../kube/index.ts";
import type { Companion } from "../../../model/schemas/job-object.ts";
import { quote } from "../../../model/wording.ts";
import type { CarriedObject } from "../../pods.ts";
import type { ClusterSession } from "../session.ts";

export type Runtime = Extract<Companion, { kind: "TrainingRuntime" }>;

const [CLUSTER_WIDE, NAMESPACED] = RUNTIME_KINDS;
export const TRAINING_RUNTIMES = namespacedKind(TRAINER_API, NAMESPACED, "trainingruntimes");
const KINDS = [clusterKind(TRAINER_API, CLUSTER_WIDE, "clustertrainingruntimes"), TRAINING_RUNTIMES];
const POD_GROUP_POLICY = ["spec", "podGroupPolicy"];

/** The runtimes that TrainJobs take their pods from. */
export class Runtimes {
  readonly #followers = new Map<string, Follower<AnyObject, Runtime>>();

  /** Resolves once both kinds have been listed, or are not served, or may not be read. */
  async start({ served }: ClusterSession, changed: () => void): Promise<void> {
    const handlers = { created: changed, updated: changed, deleted: changed, stateChanged: changed };
    for (const kind of KINDS)
      this.#followers.set(kind.kind, served.follow([kind], { project: asCompanion, ...handlers }));
    await Promise.all([...this.#followers.values()].map((follower) => follower.settled()));
  }

  /** The runtime that was submitted with the TrainJob, or else the one in the cluster. */
  of({ object, companions, namespace }: CarriedObject): Runtime | undefined {
    const { kind, name } = runtimeRefOf(object);
    const own = runtimeOf(object, companions) as Runtime | undefined;
    return own ?? this.#followers.get(kind)?.get(kind === CLUSTER_WIDE ? { name } : { name, namespace });
  }

  whyNot(carried: CarriedObject): string | undefined {
    if (this.of(carried)) return undefined;
    const { kind, name } = runtimeRefOf(carried.object);
    const follower = this.#followers.get(kind);
    if (hasStatus(follower?.fault, 403)) return `does not let Muster watch ${follower?.kind?.plural}`;
    return `has no ${kind} ${quote(name)}${kind === NAMESPACED ? ` in namespace ${carried.namespace}` : ""}`;
  }
}

/** A TrainJob cannot name its pods' scheduler, so each submitted one gets a copy of its runtime that does. */
export function retargetRuntime(runtime: Runtime, target: PodTarget): Runtime {
  const aimed = withValue(runtime, RUNTIME_JOB_SET, retargetPods(JOB_SET, valueAt(runtime, RUNTIME_JOB_SET), target));
  // The job has waited in its queue, and needs no PodGroup, unless that says more than that it is a gang.
  const hasTopology = valueAt(runtime, [...POD_GROUP_POLICY, "volcano", "networkTopology"]) !== undefined;
  return hasTopology ? aimed : withValue(aimed, POD_GROUP_POLICY, undefined);
}

function asCompanion(runtime: AnyObject): Runtime {
  const metadata = { name: runtime.metadata.name, labels: markedAt(runtime, ["metadata"]).labels };
  return { apiVersion: TRAINER_API, kind: NAMESPACED, metadata, spec: mappingAt(runtime, ["spec"]) };
}
