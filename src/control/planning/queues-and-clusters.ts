// Writes queues and clusters into a draft of the catalog. A record that would not change is left as the same object.

import { errorAt, MusterError, messageOf, within } from "../../model/errors.ts";
import { lineage } from "../../model/queue-path.ts";
import type { ValidCluster } from "../../model/schemas/cluster.ts";
import type { ValidQueue } from "../../model/schemas/queue.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import type { Clock } from "../../runtime/clock.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { QueueRecord } from "../../store/records.ts";
import { HIDDEN } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import { checkClusterNames, type Jobs } from "../jobs/index.ts";

export function planQueue(
  { clock, catalog }: { clock: Clock; catalog: Catalog },
  draft: Catalog,
  { metadata, spec }: ValidQueue,
  ownership: Pick<QueueRecord, "owner" | "source"> = { owner: "api" },
): Applied["result"] {
  const { name, labels } = metadata;
  const old = draft.queues.get(name);
  if (old) requireOwner(old, ownership.owner, "change");
  checkClusterNames(draft, spec.clusters);
  const createdAtMs = clock.now();
  const [, ...parents] = lineage(name);
  for (const parent of parents.reverse()) {
    const above = draft.queues.get(parent);
    if (above?.draining && (!old || old.draining)) {
      throw errorAt("Conflict", ["metadata", "name"], `queue ${parent} is being deleted`);
    }
    if (above) checkWithin(above, spec.clusters);
    else draft.queues.set(parent, { name: parent, spec: { weight: 1, state: "open" }, createdAtMs });
  }
  return put(draft.queues, catalog.queues, { name, labels, spec, createdAtMs, ...ownership });
}

/** A queue has one owner, the API or one cluster's object, and no other may touch it. */
export function requireOwner({ name, owner, source }: QueueRecord, requester: string | undefined, verb: string): void {
  if (owner === undefined || owner === requester) return;
  const advice =
    requester === "api" ? `${verb} that object instead` : `delete ${source ? "that object" : "the queue"} first`;
  throw errorAt("Conflict", ["metadata", "name"], `queue ${name} is owned by ${owner}; ${advice}`);
}

/** The queues under one that a cluster's object owns are confined to that cluster too. */
function checkWithin({ name, owner, source }: QueueRecord, clusters: readonly string[] = []): void {
  if (!source || clusters.every((cluster) => cluster === source.cluster)) return;
  const message = `queue ${name} is owned by ${owner}, so the queues under it may use only ${source.cluster}`;
  throw errorAt("QueuePolicy", ["spec", "clusters"], message);
}

export function planCluster(
  { clock, catalog, jobs }: { clock: Clock; catalog: Catalog; jobs: Jobs },
  draft: Catalog,
  manifest: ValidCluster,
): Applied["result"] {
  const { name, labels } = manifest.metadata;
  // What `get` printed can be sent back: a hidden option stays as it is.
  const stored = draft.clusters.get(name)?.spec.options ?? {};
  const unhide = ([key, value]: [string, unknown]): [string, unknown] => [key, value === HIDDEN ? stored[key] : value];
  const spec = { ...manifest.spec, options: Object.fromEntries(Object.entries(manifest.spec.options).map(unhide)) };
  const kind = within(["spec", "executor"], () => draft.executors.get(spec.executor));
  within(["spec", "options"], () => {
    try {
      kind.parseOptions(spec.options);
    } catch (error) {
      throw error instanceof MusterError ? error : new MusterError("Invalid", `spec.options: ${messageOf(error)}`);
    }
  });
  const before = draft.clusters.get(name)?.spec.executor ?? spec.executor;
  if (before !== spec.executor && jobs.on(name).length > 0) {
    throw errorAt("Conflict", ["spec", "executor"], `${name} has jobs, so its executor must stay "${before}"`);
  }
  return put(draft.clusters, catalog.clusters, { name, labels, spec, createdAtMs: clock.now() });
}

function put<Record extends { readonly name: string; readonly createdAtMs: number }>(
  draft: Map<string, Record>,
  live: ReadonlyMap<string, Record>,
  wanted: Record,
): Applied["result"] {
  const old = live.get(wanted.name);
  const record = { ...wanted, createdAtMs: old?.createdAtMs ?? wanted.createdAtMs };
  if (old && digestOf(old) === digestOf(record)) return "unchanged";
  draft.set(record.name, record);
  return old ? "updated" : "created";
}
