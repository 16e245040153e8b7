// How Muster names and labels what it makes, and so knows it again.
import { createHash } from "node:crypto";
import type { ObjectMeta, Strings } from "../../kube/index.ts";

export const INSTALLATION_LABEL = "muster.dev/installation";
export const JOB_LABEL = "muster.dev/job";
export const TASK_LABEL = "muster.dev/task";
export const SWARM_LABEL = "muster.dev/swarm";
export const VOLUMES_OF_ANNOTATION = "muster.dev/volumes-of";
/** This annotation marks a pod whose sidecar stays until its outputs have been saved. */
export const OUTPUTS_ANNOTATION = "muster.dev/outputs";
/** This annotation names the image that a pod's sidecar was given, since it could not run in the task's own. */
export const SPARE_IMAGE_ANNOTATION = "muster.dev/sidecar-image";
/** On a claim that Muster has made for a share of a GPU, this annotation gives the share. */
export const SHARE_ANNOTATION = "muster.dev/gpu-share";
/** This label marks a pod that exists only to show an autoscaler what is wanted. */
export const DEMAND_LABEL = "muster.dev/demand";
/** This label marks the pods of a group that other groups wait for. */
export const AWAITED_LABEL = "muster.dev/awaited";
/** Two Clusters may lead to one Kubernetes, and neither must take the other's pods for strays. */
const CLUSTER_LABEL = "muster.dev/cluster";

const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const SPARE_NAMES = 7;

export class OwnershipMarks {
  readonly #installation: string;
  readonly #cluster: string;

  constructor(installation: string, cluster: string) {
    this.#installation = LABEL_VALUE.test(installation) ? installation : digest(installation, 32);
    this.#cluster = LABEL_VALUE.test(cluster) ? cluster : digest(cluster, 32);
  }

  labels(jobId: string): Strings {
    return { [INSTALLATION_LABEL]: this.#installation, [CLUSTER_LABEL]: this.#cluster, [JOB_LABEL]: jobId };
  }

  selector(jobId: string): string {
    return Object.entries(this.labels(jobId))
      .map(([key, value]) => `${key}=${value}`)
      .join();
  }

  /** The job that an object was made for, if it is ours. */
  jobOf({ labels }: Pick<ObjectMeta, "labels">): string | undefined {
    const isOurs = labels?.[INSTALLATION_LABEL] === this.#installation && labels[CLUSTER_LABEL] === this.#cluster;
    return isOurs ? labels[JOB_LABEL] : undefined;
  }

  /**
   * Returns the annotation for the object that a job was submitted as. It includes the object's name, so that a copy is
   * not taken for the object.
   */
  submitted(name: string, jobId: string): string {
    return `${this.#installation}/${this.#cluster}/${name}/${jobId}`;
  }

  /** The job that an annotation from `submitted` names, if it is ours. */
  submittedAs(name: string, mark: string | undefined): string | undefined {
    const start = this.submitted(name, "");
    return mark?.startsWith(start) ? mark.slice(start.length) : undefined;
  }

  /** The task that a pod runs, if it is ours. A copy of such a pod under another name is not ours. */
  taskOf(pod: ObjectMeta): string | undefined {
    const id = this.jobOf(pod) === undefined ? undefined : pod.labels?.[TASK_LABEL];
    if (id === undefined) return undefined;
    for (const name of namesFor(id)) if (name === pod.name) return id;
    return undefined;
  }
}

/**
 * Yields a name, and then the names to try if others have it. They are always the same, so a repeated action finds its
 * result.
 */
export function* namesFor(name: string): Generator<string, void> {
  yield name;
  for (let turn = 1; turn <= SPARE_NAMES; turn++) yield `${name.slice(0, 54)}-${digest(`${name}/${turn}`, 8)}`;
}

function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
