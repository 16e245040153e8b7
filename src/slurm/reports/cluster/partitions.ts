// Queues as partitions, and nodes in Slurm's terms.

import { parseDuration } from "../../../model/duration.ts";
import { modelOf } from "../../../model/gpus.ts";
import { parseQuantity, UNIT } from "../../../model/quantity.ts";
import type { Node } from "../../../model/schemas/node.ts";
import type { Server } from "../../command.ts";
import { compareHosts } from "../../hostlist.ts";
import { inherited, nodeGroupTest, queuesOver, siteOf } from "../../submission/index.ts";
import { groupBy } from "../group-by.ts";
import { type Share, shareOf } from "../jobs/terms.ts";
import { type NodeState, takesWork } from "./node-states.ts";

export interface Host {
  readonly name: string;
  readonly cluster: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly state: NodeState;
  /** Why it takes no work. */
  readonly reason?: string;
  readonly sinceMs?: number;
  readonly capacity: Share;
  readonly used: Share;
  readonly features?: string;
  readonly gres?: string;
  readonly gresUsed: string;
}

export interface Partition {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly isDefault: boolean;
  readonly isOpen: boolean;
  /** Infinite if it has none. */
  readonly maxSeconds: number;
  readonly defaultSeconds?: number;
  readonly hosts: readonly Host[];
}

const FEATURE_PREFIX = "feature/";

export async function readPartitions(server: Server): Promise<{ partitions: Partition[]; hosts: Host[] }> {
  const site = await siteOf(server);
  const reachable = site.clusters
    .filter(({ status }) => status.state === "Running")
    .map(({ metadata }) => metadata.name);
  const hosts = (await site.nodes()).map((node) => hostOf(node, reachable.includes(node.metadata.cluster)));
  hosts.sort((a, b) => compareHosts(a.name, b.name));
  const byTerms = new Map<string, Host[]>();
  const partitions = site.queues.map(({ metadata: { name }, spec, status }): Partition => {
    const over = queuesOver(site, name);
    const clusters = inherited(over, "clusters");
    const isInQueue = nodeGroupTest(over);
    const seconds = (limit: string | undefined): number | undefined =>
      limit === undefined ? undefined : Math.ceil(parseDuration(limit) / 1000);
    const mayUse = ({ cluster, labels }: Host): boolean => (clusters?.includes(cluster) ?? true) && isInQueue(labels);
    const terms = JSON.stringify([clusters, over.map(({ spec }) => spec.nodeGroups).filter(Boolean)]);
    if (!byTerms.has(terms)) byTerms.set(terms, hosts.filter(mayUse));
    return {
      name,
      aliases: spec.aliases ?? [],
      isDefault: name === "default",
      isOpen: status.state === "Open",
      maxSeconds: seconds(inherited(over, "maxTimeLimit")) ?? Infinity,
      defaultSeconds: seconds(inherited(over, "defaultTimeLimit")),
      hosts: byTerms.get(terms) ?? [],
    };
  });
  return { partitions, hosts };
}

export function isCalled({ name, aliases }: Partition, wanted: string): boolean {
  return name === wanted || aliases.includes(wanted);
}

function hostOf({ metadata, status }: Node, isReachable: boolean): Host {
  // A part of a cpu or a megabyte is of no use to a Slurm job, so what a node has is rounded down.
  const whole = (resource: string, unit = 1): number =>
    Math.floor(Number(parseQuantity(resource, status.capacity[resource] ?? 0) / UNIT) / unit);
  const gpus = status.gpus.length;
  const capacity = { nodes: 1, cpus: whole("cpu"), megabytes: whole("memory", 1024 * 1024), gpus };
  const asked = shareOf(status.used);
  const used = {
    ...asked,
    cpus: Math.min(asked.cpus, capacity.cpus),
    gpus: status.gpus.filter((gpu) => gpu.used > 0).length,
  };
  const state = isReachable ? stateOf(status, capacity, used) : "down";
  const models = [...groupBy(status.gpus, ({ model }) => (model === undefined ? "gpu" : `gpu:${modelOf(model)}`))];
  const features = Object.entries(metadata.labels).flatMap(([key, value]) =>
    key.startsWith(FEATURE_PREFIX) && value === "true" ? key.slice(FEATURE_PREFIX.length) : [],
  );
  const why = isReachable ? (status.message ?? status.trouble?.message) : `cluster ${metadata.cluster} is out of reach`;
  return {
    ...metadata,
    state,
    reason: takesWork(state) ? undefined : why,
    sinceMs: status.trouble && Date.parse(status.trouble.since),
    capacity,
    used,
    features: features.sort().join() || undefined,
    gres: models.map(([gres, all]) => `${gres}:${all.length}`).join() || undefined,
    gresUsed: models.map(([gres, all]) => `${gres}:${all.filter((gpu) => gpu.used > 0).length}`).join() || "gpu:0",
  };
}

function stateOf({ state, message }: Node["status"], capacity: Share, used: Share): NodeState {
  const isBusy = used.cpus + used.megabytes + used.gpus > 0;
  // Only its message tells a node that Kubernetes has found not ready from one that was drained.
  if (state === "Draining" && message?.startsWith("it is not ready")) return "down";
  if (state === "Draining" || state === "Quarantined") return isBusy ? "draining" : "drained";
  if (state !== "Healthy" && state !== "Suspected") return state === "Rejected" ? "down" : "unknown";
  return !isBusy ? "idle" : used.cpus >= capacity.cpus ? "allocated" : "mixed";
}

export function sumOf(hosts: readonly Host[], count: (host: Host) => number): number {
  return hosts.reduce((sum, host) => sum + count(host), 0);
}
