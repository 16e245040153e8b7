import type { PodSpec } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Needs } from "../../../model/needs.ts";
import { NOTHING } from "../../../model/resources.ts";
import type { HostPort, Obstacle, PodIdentity, Rules, Toleration } from "../../../model/rules.ts";
import { list, quote } from "../../../model/wording.ts";
import { claimRules } from "./claims.ts";
import { type AnyPod, type NeedsContext, namespaceOf } from "./context.ts";
import { peerRules } from "./peers.ts";
import { isSidecar, podRequests } from "./requests.ts";
import { integer, text, toNodeTerms } from "./selectors.ts";

export interface PodNeeds {
  readonly needs: Needs;
  /** The obstacle is in `needs.rules` too, where it keeps the pod off every node. */
  readonly obstacle?: Obstacle;
}

/** Admission gives every pod a toleration of these taints, which only delays its eviction. */
const EVICTION_TAINTS = new Set(["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]);
/** Disks named in the pod itself, which have their own rules on who may share them. */
const INLINE_DISKS = ["gcePersistentDisk", "awsElasticBlockStore", "iscsi", "rbd"] as const;

export function podNeeds(pod: AnyPod, context: NeedsContext): PodNeeds {
  let resources = NOTHING;
  let identity: PodIdentity | undefined;
  let rules: Rules | undefined;
  try {
    const { metadata, spec, status } = pod;
    identity = { namespace: namespaceOf(pod), labels: metadata.labels ?? {} };
    if (metadata.deletionTimestamp) identity = { ...identity, terminating: true };
    if (!Array.isArray(spec?.containers)) throw new Error("it has no containers");
    resources = podRequests(spec, status, context.gpuResource);
    rules = rulesOf(pod, spec, context);
  } catch (error) {
    rules = { obstacle: { reason: "MalformedPod", message: `the pod cannot be read: ${messageOf(error)}` } };
  }
  const needs = rules ? { resources, rules, identity } : { resources, identity };
  return rules?.obstacle ? { needs, obstacle: rules.obstacle } : { needs };
}

function rulesOf(pod: AnyPod, spec: PodSpec, context: NeedsContext): Rules | undefined {
  const { claims, obstacle } = claimRules(pod, context);
  const isBound = pod.metadata.uid !== undefined && Boolean(spec.nodeName);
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
  state({
    obstacle: isBound ? undefined : (obstacleIn(spec) ?? obstacle),
    nodeSelector: spec.nodeSelector && Object.keys(spec.nodeSelector).length > 0 ? spec.nodeSelector : undefined,
    tolerations: tolerationsOf(spec),
    hostPorts: hostPortsOf(spec),
    claims,
  });
  if (spec.affinity) state(nodeAffinityRules(spec));
  if (spec.affinity || spec.topologySpreadConstraints) state(peerRules(pod, context));
  return count > 0 ? rules : undefined;
}

function obstacleIn({ schedulingGates, resourceClaims, volumes }: PodSpec): Obstacle | undefined {
  const names = (items: { name: string }[]): string => list(items.map(({ name }) => quote(name)));
  const unsupported = (what: string): Obstacle => ({
    reason: "Unsupported",
    message: `Muster cannot evaluate ${what}`,
  });
  if (schedulingGates?.length) {
    return { reason: "SchedulingGated", message: `it is held by its scheduling gates: ${names(schedulingGates)}` };
  }
  if (resourceClaims?.length) return unsupported(`its resource claims: ${names(resourceClaims)}`);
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
  const tolerations: Toleration[] = [];
  for (const { key, operator, value, effect } of spec.tolerations ?? []) {
    if (effect === "NoExecute" && EVICTION_TAINTS.has(key ?? "")) continue;
    if (operator && operator !== "Equal" && operator !== "Exists") {
      throw new Error(`a toleration has the unknown operator ${quote(String(operator))}`);
    }
    tolerations.push({
      key: key || undefined,
      value: operator === "Exists" ? undefined : text("a toleration's value", value ?? ""),
      effect: effect || undefined,
    });
  }
  return tolerations;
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
