// The rules that one node can answer by itself.
import { isProduct } from "../../model/gpus.ts";
import {
  type HostPort,
  meets,
  meetsAll,
  type NodeTerm,
  type Rules,
  type Taint,
  type Toleration,
} from "../../model/rules.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { Shape } from "../types.ts";

const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };
const NO_RULES: Rules = {};

/** Returns the first rule that keeps a task off the node, as words that complete "3 nodes …", or else undefined. */
export function nodeRulesOut(node: NodeInfo, { rules = NO_RULES }: Shape): string | undefined {
  const { spec } = node;
  if (!spec?.schedulable && !(spec?.traits?.cordoned && tolerates(rules, CORDON))) return "not taking work";
  const taint = barringTaint(node, rules);
  if (taint) return `with the taint ${taint.key}${taint.value ? `=${taint.value}` : ""}`;
  const unwanted = whyUnwanted(node, rules);
  if (unwanted !== undefined) return unwanted;
  if (rules.gpuModel !== undefined && !hasGpuModel(node, rules.gpuModel)) return `with no ${rules.gpuModel} GPU`;
  if (rules.hostPorts) {
    const taken = rules.hostPorts.find((port) => node.hostPorts.some((other) => collide(port, other)));
    if (taken) return `with host port ${taken.port}/${taken.protocol} taken`;
  }
  if (rules.claims) {
    const far = rules.claims.find(({ reach }) => reach?.some((terms) => !terms.some((term) => matches(node, term))));
    if (far) return `out of reach of the claim ${far.claim}`;
  }
  return node.slots > 0 ? undefined : "at the pod limit";
}

/** Says why the task's node group, node selector or required node affinity rejects the node, if one does. */
export function whyUnwanted(node: NodeInfo, { nodeSelector, nodeAffinity, nodeGroups }: Rules): string | undefined {
  const missed = nodeGroups?.find((group) => !matches(node, { labels: group.labels }));
  if (missed) return `outside the node group ${missed.name}`;
  for (const key in nodeSelector) {
    if (node.label(key) !== nodeSelector[key]) return `without the label ${key}=${nodeSelector[key]}`;
  }
  if (nodeAffinity && !nodeAffinity.some((term) => matches(node, term))) return "outside its node affinity";
  return undefined;
}

const MOST_MATCHES_KEPT = 10_000;
const matched = new Map<string, boolean>();

export function hasGpuModel(node: NodeInfo, name: string): boolean {
  return node.gpus.products.some((product) => {
    const key = `${name}\n${product}`;
    const answer = matched.get(key) ?? isProduct(name, product);
    if (matched.size >= MOST_MATCHES_KEPT) matched.clear();
    matched.set(key, answer);
    return answer;
  });
}

export function barringTaint(node: NodeInfo, rules: Rules): Taint | undefined {
  return node.spec?.traits?.taints?.find((taint) => taint.effect !== "PreferNoSchedule" && !tolerates(rules, taint));
}

export function tolerates({ tolerations }: Rules, taint: Taint): boolean {
  const covers = ({ key, value, effect }: Toleration): boolean =>
    (key === undefined || key === taint.key) &&
    (value === undefined || value === (taint.value ?? "")) &&
    (effect === undefined || effect === taint.effect);
  return tolerations?.some(covers) ?? false;
}

export function matches(node: NodeInfo, { labels, name }: NodeTerm): boolean {
  return meetsAll(labels, node.spec?.labels ?? {}) && (name?.every((each) => meets(each, node.name)) ?? true);
}

function collide(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (a.ip === undefined || b.ip === undefined || a.ip === b.ip);
}
