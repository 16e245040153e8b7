import type {
  Draft,
  Namespace,
  ObjectMeta,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
} from "../../../kube/index.ts";
import type { DeviceContext } from "../devices/context.ts";

export interface VolumeContext {
  /** For a claim that will be made along with the pod, this gives its draft, which has no uid. */
  claim(namespace: string, name: string): Draft<PersistentVolumeClaim> | undefined;
  volume(name: string): PersistentVolume | undefined;
  /** Returns a volume that is kept for the claim, and that the claim is not bound to yet. */
  volumeNaming(claim: Partial<ObjectMeta>): PersistentVolume | undefined;
  hasFreeVolume(storageClass: string): boolean;
  storageClass(name: string): StorageClass | undefined;
  /** Returns the class that admission gives a claim that names none. */
  defaultStorageClass(): string | undefined;
  /** Whether the driver makes volumes only where it has published room for them. */
  tracksRoom(driver: string): boolean;
  /** Returns the nodes for which a provisioner has declined to make the claim's volume, once for each time. */
  refusedNodes(claimUid: string | undefined): readonly string[];
}

/** What is known of the cluster just now. */
export interface NeedsContext extends VolumeContext {
  readonly gpuResource: string;
  readonly devices: DeviceContext;
  namespaces(): Iterable<Namespace>;
  /** Returns the priority that admission gives a pod of this class, or of none. */
  priorityOf(className: string | undefined): number;
}

/** A pod that exists, or the draft of one, to which the API server's defaults have yet to be applied. */
export type AnyPod = Draft<Pod>;

export function namespaceOf(pod: AnyPod): string {
  return pod.metadata.namespace ?? "default";
}

export function hasNode({ metadata, spec }: AnyPod): boolean {
  return metadata.uid !== undefined && Boolean(spec?.nodeName);
}
