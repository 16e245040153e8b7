import { localError } from "../errors.ts";
import type {
  CsiCapacity,
  CsiDriver,
  CsiNode,
  DisruptionBudget,
  KubeEvent,
  KubeNode,
  Namespace,
  PersistentVolume,
  PersistentVolumeClaim,
  Service,
  StorageClass,
} from "./core.ts";
import type { DeviceClass, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate, ResourceSlice } from "./devices.ts";
import type { AnyObject, KubeObject, Ref } from "./meta.ts";
import type { Pod } from "./pod.ts";

/** Where the API server keeps the objects of one kind. */
export interface Kind<T extends KubeObject = AnyObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** This field is never set. It only carries the objects' type to the functions that take the kind. */
  readonly object?: T;
}

export function namespacedKind<T extends KubeObject = AnyObject>(
  apiVersion: string,
  kind: string,
  plural: string,
): Kind<T> {
  return { apiVersion, kind, plural, namespaced: true };
}

export function clusterKind<T extends KubeObject = AnyObject>(
  apiVersion: string,
  kind: string,
  plural: string,
): Kind<T> {
  return { apiVersion, kind, plural, namespaced: false };
}

export const PODS = namespacedKind<Pod>("v1", "Pod", "pods");
export const SERVICES = namespacedKind<Service>("v1", "Service", "services");
export const EVENTS = namespacedKind<KubeEvent>("v1", "Event", "events");
export const CLAIMS = namespacedKind<PersistentVolumeClaim>("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
export const BUDGETS = namespacedKind<DisruptionBudget>("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
export const NODES = clusterKind<KubeNode>("v1", "Node", "nodes");
export const NAMESPACES = clusterKind<Namespace>("v1", "Namespace", "namespaces");
export const VOLUMES = clusterKind<PersistentVolume>("v1", "PersistentVolume", "persistentvolumes");
export const STORAGE_CLASSES = clusterKind<StorageClass>("storage.k8s.io/v1", "StorageClass", "storageclasses");
export const CSI_NODES = clusterKind<CsiNode>("storage.k8s.io/v1", "CSINode", "csinodes");
export const CSI_DRIVERS = clusterKind<CsiDriver>("storage.k8s.io/v1", "CSIDriver", "csidrivers");
export const CSI_CAPACITIES = namespacedKind<CsiCapacity>(
  "storage.k8s.io/v1",
  "CSIStorageCapacity",
  "csistoragecapacities",
);

const DRA = "resource.k8s.io/v1";
export const RESOURCE_SLICES = clusterKind<ResourceSlice>(DRA, "ResourceSlice", "resourceslices");
export const DEVICE_CLASSES = clusterKind<DeviceClass>(DRA, "DeviceClass", "deviceclasses");
export const RESOURCE_CLAIMS = namespacedKind<ResourceClaim>(DRA, "ResourceClaim", "resourceclaims");
export const RESOURCE_CLAIM_TEMPLATES = namespacedKind<ResourceClaimTemplate>(
  DRA,
  "ResourceClaimTemplate",
  "resourceclaimtemplates",
);
/** The kind in each version that has had it, newest first. */
export const DEVICE_TAINT_RULES = ["v1", "v1beta2", "v1alpha3"].map((version) =>
  clusterKind<DeviceTaintRule>(`resource.k8s.io/${version}`, "DeviceTaintRule", "devicetaintrules"),
);

/** With no namespace, the path covers every namespace. */
export function collectionPath({ apiVersion, plural, namespaced }: Kind<KubeObject>, namespace?: string): string {
  const group = apiVersion.split("/").map((part) => segment("apiVersion", part));
  const scope = namespaced && namespace !== undefined ? `/namespaces/${segment("namespace", namespace)}` : "";
  return `${group.length > 1 ? "/apis" : "/api"}/${group.join("/")}${scope}/${segment("resource", plural)}`;
}

/** The path of a collection that is written to, which is always within one namespace. */
export function writablePath(kind: Kind<KubeObject>, namespace: string | undefined): string {
  if (kind.namespaced && namespace === undefined) throw localError("BadRequest", `a ${kind.kind} needs a namespace`);
  return collectionPath(kind, namespace);
}

export function objectPath(kind: Kind<KubeObject>, { namespace, name }: Ref, subresource?: string): string {
  const path = `${writablePath(kind, namespace)}/${segment(`${kind.kind} name`, name)}`;
  return subresource === undefined ? path : `${path}/${segment("subresource", subresource)}`;
}

/** The server decodes a path before it routes it, so escaping alone would let a name reach another object. */
function segment(what: string, text: string): string {
  if (!text || text === "." || text === ".." || /[/%\p{Cs}]/u.test(text)) {
    throw localError("BadRequest", `${JSON.stringify(text)} is not a valid ${what}`);
  }
  return encodeURIComponent(text);
}
