/** Names for the objects that needs can depend on. */
export const TOPICS = {
  claim: (namespace: string, name: string): string => `claim/${namespace}/${name}`,
  volume: (name: string): string => `volume/${name}`,
  freeVolumes: (storageClass: string): string => `free volumes/${storageClass}`,
  /** The storage classes, and what their drivers say of themselves. */
  storageClasses: "storageclasses",
  namespaces: "namespaces",
  resourceClaim: (namespace: string, name: string): string => `resourceclaim/${namespace}/${name}`,
  template: (namespace: string, name: string): string => `resourceclaimtemplate/${namespace}/${name}`,
  pool: (id: string): string => `pool/${id}`,
  /** The device classes, and what selections find. Any pod that has no node may depend on this. */
  devices: "devices",
} as const;

/** Is called when an object has changed. `jobId` is given if the object was made for a job. */
export type TopicListener = (topic: string, jobId?: string) => void;
