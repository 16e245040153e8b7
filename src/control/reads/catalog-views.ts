import { WHOLE, wholeDevices } from "../../model/devices/device.ts";
import { noSuch } from "../../model/errors.ts";
import { GPU } from "../../model/gpus.ts";
import { splitResource } from "../../model/quota-resources.ts";
import { type Amounts, amountsKey, NOTHING, type Resources, toAmounts, toResources } from "../../model/resources.ts";
import type { Cluster } from "../../model/schemas/cluster.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Node, NodeCounts } from "../../model/schemas/node.ts";
import type { Queue, QueueSpec } from "../../model/schemas/queue.ts";
import { toTime } from "../../model/time.ts";
import type { Scheduler } from "../../scheduler/scheduler.ts";
import { HIDDEN } from "../access/index.ts";
import type { Catalog, KnownNode, LiveCluster } from "../clusters/index.ts";
import { viewBudgets } from "./budget-views.ts";

/** `isBrief` is for a status that is written to the queue's object in a cluster. */
export function viewQueue(
  { catalog, scheduler }: { catalog: Catalog; scheduler: Scheduler },
  name: string,
  { isBrief = false } = {},
): Queue {
  const record = catalog.queues.get(name);
  if (!record) throw noSuch("queue", name, catalog.queues.keys());
  const { labels, spec, owner, draining } = record;
  const usage = scheduler.queueUsage(name);
  const [used, usedByNodeGroup] = splitByNodeGroup(usage.used);
  const [pending, pendingByNodeGroup] = splitByNodeGroup(usage.pending);
  return {
    apiVersion: API_VERSION,
    kind: "Queue",
    metadata: { name, labels, createdAt: toTime(record.createdAtMs) },
    spec,
    status: {
      state: draining ? "Draining" : catalog.closedBy(name) ? "Closed" : "Open",
      used,
      usedByNodeGroup,
      pending,
      pendingByNodeGroup,
      budgets: spec.budgets && viewBudgets(scheduler, name, spec.budgets, isBrief),
      defaults: catalog.defaultsOf(name),
      owner,
      quotaType: quotaType(spec),
    },
  };
}

function splitByNodeGroup(amounts: Amounts): [Resources, Record<string, Resources> | undefined] {
  const overall: Record<string, string> = {};
  const byGroup = new Map<string, Record<string, string>>();
  for (const [name, amount] of Object.entries(toResources(amounts))) {
    const { resource, group } = splitResource(name);
    if (group === undefined) overall[resource] = amount;
    else byGroup.set(group, { ...byGroup.get(group), [resource]: amount });
  }
  return [overall, byGroup.size > 0 ? Object.fromEntries(byGroup) : undefined];
}

function quotaType({ min, max }: QueueSpec): Queue["status"]["quotaType"] {
  const [least, most] = [amountsKey(toAmounts(min)), amountsKey(toAmounts(max))];
  if (least !== most) return "elastic";
  return least === "" ? "none" : "fixed";
}

export function viewCluster(catalog: Catalog, cluster: LiveCluster): Cluster {
  const { name, labels, spec, createdAtMs } = cluster.record;
  const { capacity, used } = cluster.nodes.totals();
  // If the executor's kind is not loaded, any option may be a secret.
  const kind = catalog.executors.find(spec.executor);
  const isSecret = (key: string): boolean => !kind || (kind.secretOptions?.includes(key) ?? false);
  const options = Object.entries(spec.options).map(([key, value]) => [key, isSecret(key) ? HIDDEN : value]);
  const paused = spec.state === "paused" ? { reason: "Paused", message: "it is given no new work" } : undefined;
  return {
    apiVersion: API_VERSION,
    kind: "Cluster",
    metadata: { name, labels, createdAt: toTime(createdAtMs) },
    spec: { ...spec, options: Object.fromEntries(options) },
    status: {
      state: cluster.state,
      ...(cluster.problem ?? paused),
      capabilities: [...catalog.capabilities(name)],
      nodes: cluster.nodes.known.size,
      nodeStates: countStates(cluster.nodes.known.values()),
      capacity: toResources(capacity),
      used: toResources(used),
    },
  };
}

export function countStates(nodes: Iterable<KnownNode>): NodeCounts {
  const counts: NodeCounts = {};
  for (const { state } of nodes) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

export function viewNode(
  scheduler: Scheduler,
  cluster: string,
  { state, message, trouble, description, spec }: KnownNode,
): Node {
  const { name, labels = {} } = description;
  const usage = scheduler.nodeUsage(cluster, name);
  const shareUsed = (gpu: string): number => (usage?.useOf(gpu) ?? 0) / WHOLE;
  return {
    apiVersion: API_VERSION,
    kind: "Node",
    metadata: { name, cluster, labels },
    status: {
      state,
      message,
      trouble,
      capacity: toResources(spec?.capacity ?? NOTHING),
      used: toResources(usage?.used ?? NOTHING),
      gpus: wholeDevices(spec?.devices ?? [])
        .filter(({ resource }) => resource === GPU)
        .map(({ id, model }) => ({ id, model, used: shareUsed(id) })),
    },
  };
}
