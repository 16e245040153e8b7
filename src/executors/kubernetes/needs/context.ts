import type {
  Draft,
  Namespace,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
} from "../../../kube/index.ts";

/** What is known of the cluster just now. */
export interface NeedsContext {
  readonly gpuResource: string;
  /** For a claim that will be made along with the pod, this gives its draft, which has no uid. */
  claim(namespace: string, name: string): Draft<PersistentVolumeClaim> | undefined;
  volume(name: string): PersistentVolume | undefined;
  storageClass(name: string): StorageClass | undefined;
  namespaces(): Iterable<Namespace>;
}

/** A pod that exists, or the draft of one, to which the API server's defaults have yet to be applied. */
export type AnyPod = Draft<Pod>;

export function namespaceOf(pod: AnyPod): string {
  return pod.metadata.namespace ?? "default";
}
