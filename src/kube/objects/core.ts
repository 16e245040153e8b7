import type { Condition, KubeObject, LabelSelector, ResourceList, Strings } from "./meta.ts";
import type { NodeSelector, TaintEffect, VolumeClaimSpec } from "./pod.ts";

export interface KubeTaint {
  key: string;
  value?: string;
  effect: TaintEffect;
}

export interface KubeNode extends KubeObject {
  spec?: { unschedulable?: boolean; taints?: KubeTaint[] };
  status?: {
    capacity?: ResourceList;
    allocatable?: ResourceList;
    conditions?: Condition[];
    declaredFeatures?: string[];
    addresses?: { type: string; address: string }[];
  };
}

export interface Namespace extends KubeObject {
  status?: { phase?: "Active" | "Terminating" };
}

export interface Service extends KubeObject {
  spec: {
    clusterIP?: string;
    selector?: Strings;
    publishNotReadyAddresses?: boolean;
    ports?: { name?: string; port: number; targetPort?: number | string; protocol?: string }[];
  };
}

export interface KubeEvent extends KubeObject {
  involvedObject: { apiVersion?: string; kind?: string; namespace?: string; name?: string; uid?: string };
  type?: "Normal" | "Warning";
  reason?: string;
  message?: string;
  source?: { component?: string };
  reportingComponent?: string;
  count?: number;
  firstTimestamp?: string;
  lastTimestamp?: string;
}

export interface PersistentVolumeClaim extends KubeObject {
  spec: VolumeClaimSpec;
  status?: { phase?: "Pending" | "Bound" | "Lost" };
}

export interface PersistentVolume extends KubeObject {
  spec: {
    accessModes?: string[];
    capacity?: ResourceList;
    storageClassName?: string;
    volumeMode?: string;
    volumeAttributesClassName?: string;
    claimRef?: { namespace?: string; name?: string; uid?: string };
    csi?: { driver: string };
    awsElasticBlockStore?: object;
    azureDisk?: object;
    cinder?: object;
    gcePersistentDisk?: object;
    nodeAffinity?: { required?: NodeSelector };
  };
  status?: { phase?: string };
}

export interface DisruptionBudget extends KubeObject {
  spec?: { selector?: LabelSelector };
  status?: { disruptionsAllowed?: number };
}

export interface StorageClass extends KubeObject {
  provisioner: string;
  volumeBindingMode?: "Immediate" | "WaitForFirstConsumer";
  allowedTopologies?: { matchLabelExpressions?: { key: string; values: string[] }[] }[];
}

export interface CsiNode extends KubeObject {
  spec: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

export interface CsiDriver extends KubeObject {
  spec: { storageCapacity?: boolean };
}

export interface CsiCapacity extends KubeObject {
  storageClassName: string;
  nodeTopology?: LabelSelector;
  capacity?: string;
  maximumVolumeSize?: string;
}
