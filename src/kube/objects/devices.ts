// The objects of dynamic resource allocation.
import type { Condition, KubeObject, ResourceList } from "./meta.ts";
import type { KubeToleration, NodeSelector } from "./pod.ts";

export interface DeviceAttribute {
  int?: number;
  bool?: boolean;
  string?: string;
  version?: string;
  ints?: number[];
  bools?: boolean[];
  strings?: string[];
  versions?: string[];
}

export interface DeviceCapacity {
  value: string;
  requestPolicy?: {
    default?: string;
    validValues?: string[];
    validRange?: { min?: string; max?: string; step?: string };
  };
}

export interface DeviceTaint {
  key: string;
  value?: string;
  effect: string;
}

/** Which nodes can reach a device. */
export interface NodeAccess {
  nodeName?: string;
  nodeSelector?: NodeSelector;
  allNodes?: boolean;
}

export type Counters = Record<string, { value: string }>;

export interface SliceDevice extends NodeAccess {
  name: string;
  attributes?: Record<string, DeviceAttribute>;
  capacity?: Record<string, DeviceCapacity>;
  consumesCounters?: { counterSet: string; counters: Counters }[];
  taints?: DeviceTaint[];
  bindsToNode?: boolean;
  bindingConditions?: string[];
  bindingFailureConditions?: string[];
  allowMultipleAllocations?: boolean;
  nodeAllocatableResources?: object;
  nodeAllocatableResourceMappings?: object;
}

export interface ResourceSlice extends KubeObject {
  spec: NodeAccess & {
    driver: string;
    pool: { name: string; generation?: number; resourceSliceCount?: number };
    devices?: SliceDevice[];
    perDeviceNodeSelection?: boolean;
    sharedCounters?: { name: string; counters: Counters }[];
    skipNodeOperations?: string[];
  };
}

export interface DeviceSelector {
  cel?: { expression: string };
}

export interface DeviceConfig {
  requests?: string[];
  opaque?: object;
}

export interface DeviceClass extends KubeObject {
  spec: { selectors?: DeviceSelector[]; config?: DeviceConfig[]; extendedResourceName?: string };
}

export interface DeviceTaintRule extends KubeObject {
  spec: { deviceSelector?: { driver?: string; pool?: string; device?: string }; taint: DeviceTaint };
}

export interface ExactDeviceRequest {
  deviceClassName: string;
  selectors?: DeviceSelector[];
  allocationMode?: string;
  count?: number;
  adminAccess?: boolean;
  tolerations?: KubeToleration[];
  capacity?: { requests?: ResourceList };
}

export interface DeviceRequest {
  name: string;
  exactly?: ExactDeviceRequest;
  firstAvailable?: (ExactDeviceRequest & { name: string })[];
}

export interface ResourceClaimSpec {
  devices?: {
    requests?: DeviceRequest[];
    constraints?: { requests?: string[]; matchAttribute?: string; distinctAttribute?: string }[];
    config?: DeviceConfig[];
  };
}

export interface DeviceResult {
  request: string;
  driver: string;
  pool: string;
  device: string;
  adminAccess?: boolean;
  tolerations?: KubeToleration[];
  bindingConditions?: string[];
  bindingFailureConditions?: string[];
  shareID?: string;
  consumedCapacity?: ResourceList;
  skipNodeOperations?: string[];
}

export interface ClaimAllocation {
  devices?: { results?: DeviceResult[]; config?: (DeviceConfig & { source: "FromClass" | "FromClaim" })[] };
  nodeSelector?: NodeSelector;
  allocationTimestamp?: string;
}

export interface ResourceClaim extends KubeObject {
  spec: ResourceClaimSpec;
  status?: {
    allocation?: ClaimAllocation;
    reservedFor?: { apiGroup?: string; resource: string; name: string; uid: string }[];
    devices?: { driver: string; pool: string; device: string; conditions?: Condition[] }[];
  };
}

export interface ResourceClaimTemplate extends KubeObject {
  spec: { spec: ResourceClaimSpec };
}
