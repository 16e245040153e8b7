import type { KubeToleration, PodSpec } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Needs } from "../../../model/needs.ts";
import { NOTHING } from "../../../model/resources.ts";
import type { HostPort, Obstacle, PodIdentity, Rules, Toleration } from "../../../model/rules.ts";
import { list, quote } from "../../../model/wording.ts";
import { type DeviceNeeds, deviceNeeds } from "../devices/needs.ts";
import { withSources } from "../devices/sources.ts";
import { type VolumeNeeds, volumeNeeds } from "../volumes/needs.ts";
import { type AnyPod, hasNode, type NeedsContext, namespaceOf } from "./context.ts";
import { featuresOf } from "./features.ts";
import { peerRules } from "./peers.ts";
import { isSidecar, podRequests } from "./requests.ts";
import { integer, toNodeTerms, toToleration } from "./selectors.ts";

export interface PodNeeds {
  readonly needs: Needs;
  /** The needs of a pod that has no node, without the published devices that may serve its plain requests. */
  readonly unsourced?: Needs;
  /** The obstacle is in `needs.rules` too, where it keeps the pod off every node. */
  readonly obstacle?: Obstacle;
}

const NO_RULES: Rules = {};
/** Admission gives every pod a toleration of these taints, which only delays its eviction. */
const EVICTION_TAINTS = new Set(["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]);
/** Disks named in the pod itself, which have their own rules on who may share them. */
const INLINE_DISKS = ["gcePersistentDisk", "awsElasticBlockStore", "iscsi", "rbd"] as const;

/** With `isOwn`, Muster makes the pod, and may give it a claim in place of its request for GPUs. */
export function podNeeds(pod: AnyPod, context: NeedsContext, isOwn = false): PodNeeds {
  let resources = NOTHING;
  let identity: PodIdentity | undefined;
  try {
    identity = identityOf(pod, context);
    const { spec, status } = pod;
    if (!Array.isArray(spec?.containers)) throw new Error("it has no containers");
    resources = podRequests(spec, status, context.gpuResource);
    const ofDevices = deviceNeeds(pod, resources, context);
    const ofVolumes = volumeNeeds(pod, context);
    const rules = rulesOf(pod, spec, ofDevices, ofVolumes, context);
    const unsourced: Needs = Object.assign(
      rules ? { resources: ofDevices.resources, rules, identity } : { resources: ofDevices.resources, identity },
      ofDevices.devices && { devices: ofDevices.devices },
      ofVolumes.caveat && { caveat: ofVolumes.caveat },
    );
    if (hasNode(pod)) return { needs: unsourced };
    const needs = withSources(unsourced, context.devices, isOwn);
    return needs.rules?.obstacle ? { needs, unsourced, obstacle: needs.rules.obstacle } : { needs, unsourced };
  } catch (error) {
    const obstacle = { reason: "MalformedPod", message: `the pod cannot be read: ${messageOf(error)}` };
    return { needs: { resources, rules: { obstacle }, identity }, obstacle };
  }
}

function identityOf(pod: AnyPod, context: NeedsContext): PodIdentity {
  const { metadata, spec } = pod;
  const priority = spec?.priority ?? (metadata.uid === undefined ? context.priorityOf(spec?.priorityClassName) : 0);
  return Object.assign(
    { namespace: namespaceOf(pod), labels: metadata.labels ?? {} },
    metadata.deletionTimestamp ? { terminating: true } : undefined,
    priority ? { priority } : undefined,
  );
}

function rulesOf(
  pod: AnyPod,
  spec: PodSpec,
  devices: DeviceNeeds,
  volumes: VolumeNeeds,
  context: NeedsContext,
): Rules | undefined {
  const rules: Record<string, unknown> = {};
  let count = 0;
  const state = (some: Rules): void => {
    for (const name in some) {
      const rule = some[name as keyof Rules];
      // An empty list requires nothing, except for an empty list of node terms, which no node can match.
      if (rule === undefined || (Array.isArray(rule) && rule.length === 0 && name !== "nodeAffinity")) continue;
      rules[name] = rule;
      count++;
    }
  };
  const { nodeAffinity, preferredNodes = [] } = spec.affinity ? nodeAffinityRules(spec) : NO_RULES;
  state({
    obstacle: hasNode(pod) ? undefined : (obstacleIn(spec) ?? volumes.obstacle ?? devices.obstacle),
    nodeSelector: spec.nodeSelector && Object.keys(spec.nodeSelector).length > 0 ? spec.nodeSelector : undefined,
    tolerations: tolerationsOf(spec),
    hostPorts: hostPortsOf(spec),
    features: featuresOf(spec),
    claims: [...(volumes.claims ?? []), ...(devices.allocated ?? [])],
    deviceClaims: devices.deviceClaims,
    nodeAffinity,
    preferredNodes: [...preferredNodes, ...(volumes.preferredNodes ?? [])],
  });
  if (spec.affinity || spec.topologySpreadConstraints) state(peerRules(pod, context));
  return count > 0 ? rules : undefined;
}

function obstacleIn({ schedulingGates, volumes }: PodSpec): Obstacle | undefined {
  const names = (items: { name: string }[]): string => list(items.map(({ name }) => quote(name)));
  const unsupported = (what: string): Obstacle => ({
    reason: "Unsupported",
    message: `Muster cannot evaluate ${what}`,
  });
  if (schedulingGates?.length) {
    return { reason: "SchedulingGated", message: `it is held by its scheduling gates: ${names(schedulingGates)}` };
  }
  for (const volume of volumes ?? []) {
    const kind = INLINE_DISKS.find((each) => volume[each]);
    if (kind) return unsupported(`who may share its ${kind} volume ${quote(volume.name)}; use a claim`);
  }
  return undefined;
}

function nodeAffinityRules({ affinity }: PodSpec): Rules {
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return {
    nodeAffinity: required ? toNodeTerms(required.nodeSelectorTerms ?? []) : undefined,
    preferredNodes: affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution?.flatMap(
      ({ weight, preference }) =>
        toNodeTerms([preference]).map((term) => ({ ...term, weight: integer("a preference's weight", weight) })),
    ),
  };
}

function tolerationsOf(spec: PodSpec): Toleration[] {
  const delaysEviction = ({ key = "", effect }: KubeToleration): boolean =>
    effect === "NoExecute" && EVICTION_TAINTS.has(key);
  return (spec.tolerations ?? []).filter((each) => !delaysEviction(each)).map(toToleration);
}

function hostPortsOf({ containers, initContainers, hostNetwork }: PodSpec): HostPort[] {
  const hostPorts: HostPort[] = [];
  for (const { ports } of initContainers ? [...initContainers.filter(isSidecar), ...containers] : containers) {
    for (const { hostPort, containerPort, hostIP, protocol } of ports ?? []) {
      const port = hostPort || (hostNetwork ? containerPort : 0);
      if (!port) continue;
      const ip = hostIP && hostIP !== "0.0.0.0" ? hostIP : undefined;
      hostPorts.push({ port: integer("a host port", port), protocol: protocol || "TCP", ip });
    }
  }
  return hostPorts;
}
