export {
  type CreateOptions,
  type DeleteOptions,
  KubeClient,
  type ListOptions,
  type LogOptions,
  type PatchOptions,
  type Selection,
  type WatchOptions,
} from "./client.ts";
export type { Credentials } from "./credentials/credentials.ts";
export { credentialsInCluster } from "./credentials/in-cluster.ts";
export { credentialsFromFile, credentialsFromText, flattenKubeconfig } from "./credentials/kubeconfig.ts";
export { hasStatus, KubeError, type LocalReason } from "./errors.ts";
export { type Health, Informer, type InformerOptions } from "./informer.ts";
export type * from "./objects/core.ts";
export {
  BUDGETS,
  CLAIMS,
  clusterKind,
  EVENTS,
  type Kind,
  NAMESPACES,
  NODES,
  namespacedKind,
  PODS,
  SERVICES,
  STORAGE_CLASSES,
  VOLUMES,
} from "./objects/kinds.ts";
export type * from "./objects/meta.ts";
export type * from "./objects/pod.ts";
export type { CallOptions, Request, TransportOptions } from "./transport/transport.ts";
