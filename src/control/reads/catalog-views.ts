import { UNIT } from "../../model/quantity.ts";
import { amountsKey, NOTHING, toAmounts, toResources } from "../../model/resources.ts";
import type { Cluster } from "../../model/schemas/cluster.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Node } from "../../model/schemas/node.ts";
import type { Queue, QueueSpec } from "../../model/schemas/queue.ts";
import { HIDDEN } from "../access/discretion.ts";
import type { KnownNode } from "../clusters/nodes.ts";
import { noSuch } from "../jobs/lookup.ts";
import type { ClusterLink } from "../loop/cluster-watcher.ts";
import type { World } from "../world.ts";
import { toTime } from "./job-views.ts";

export function viewQueue(world: World, name: string): Queue {
  const { catalog } = world.clusters;
  const record = catalog.queues.get(name);
  if (!record) throw noSuch("queue", name, catalog.queues.keys());
  const { labels, spec, owner, draining } = record;
  const { used, pending } = world.scheduler.queueUsage(name);
  return {
    apiVersion: API_VERSION,
    kind: "Queue",
    metadata: { name, labels, createdAt: toTime(record.createdAtMs) },
    spec,
    status: {
      state: draining ? "Draining" : catalog.closedBy(name) ? "Closed" : "Open",
      used: toResources(used),
      pending: toResources(pending),
      owner,
      quotaType: quotaType(spec),
    },
  };
}

function quotaType({ min, max }: QueueSpec): Queue["status"]["quotaType"] {
  const [least, most] = [amountsKey(toAmounts(min)), amountsKey(toAmounts(max))];
  if (least !== most) return "elastic";
  return least === "" ? "none" : "fixed";
}

export function viewCluster(world: World, link: ClusterLink): Cluster {
  const { name, labels, spec, createdAtMs } = link.record;
  const { capacity, used } = link.nodes.totals();
  // With its kind not loaded, any option may be a secret.
  const kind = world.clusters.catalog.executors.find(spec.executor);
  const isSecret = (key: string): boolean => !kind || (kind.secretOptions?.includes(key) ?? false);
  const options = Object.entries(spec.options).map(([key, value]) => [key, isSecret(key) ? HIDDEN : value]);
  const paused = spec.state === "paused" ? { reason: "Paused", message: "it is given no new work" } : undefined;
  return {
    apiVersion: API_VERSION,
    kind: "Cluster",
    metadata: { name, labels, createdAt: toTime(createdAtMs) },
    spec: { ...spec, options: Object.fromEntries(options) },
    status: {
      state: link.state,
      ...(link.problem ?? paused),
      capabilities: [...world.clusters.catalog.capabilities(name)],
      nodes: link.nodes.known.size,
      capacity: toResources(capacity),
      used: toResources(used),
    },
  };
}

export function viewNode(world: World, cluster: string, { state, message, description, spec }: KnownNode): Node {
  const { name, labels = {} } = description;
  const usage = world.scheduler.nodeUsage(cluster, name);
  return {
    apiVersion: API_VERSION,
    kind: "Node",
    metadata: { name, cluster, labels },
    status: {
      state,
      message,
      capacity: toResources(spec?.capacity ?? NOTHING),
      used: toResources(usage?.used ?? NOTHING),
      gpus: (spec?.gpus ?? []).map(({ id, model }) => ({
        id,
        model,
        used: Number(usage?.gpuUse(id) ?? 0) / Number(UNIT),
      })),
    },
  };
}
