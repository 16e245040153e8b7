import type { Condition, KubeObject, LabelSelector, ResourceList, Strings } from "./meta.ts";
import type { NodeSelector, TaintEffect } from "./pod.ts";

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
  spec: {
    accessModes?: string[];
    resources?: { requests?: ResourceList };
    storageClassName?: string;
    volumeName?: string;
  };
  status?: { phase?: "Pending" | "Bound" | "Lost" };
}

export interface PersistentVolume extends KubeObject {
  spec: {
    accessModes?: string[];
    capacity?: ResourceList;
    storageClassName?: string;
    claimRef?: { namespace?: string; name?: string; uid?: string };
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
