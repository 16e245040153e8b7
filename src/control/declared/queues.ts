import { MusterError } from "../../model/errors.ts";
import { parentOf } from "../../model/queue-path.ts";
import type { ValidQueue } from "../../model/schemas/queue.ts";
import { list } from "../../model/wording.ts";
import { digestOf } from "../kernel/digest.ts";
import { planQueue } from "../planning/queues-and-clusters.ts";
import { viewQueue } from "../reads/catalog-views.ts";
import type { World } from "../world.ts";
import { confine } from "./confinement.ts";
import { type Declaration, type Keeper, titleOf } from "./keeper.ts";

export const queueKeeper: Keeper<ValidQueue> = {
  refreshMs: 1000,

  async prepare(world, declaration) {
    return () => put(world, declaration);
  },

  release(world, { id, target }) {
    const record = world.clusters.catalog.queues.get(target);
    // An object that was made again under the same name has taken it over.
    if (record?.source?.id === id) world.queues.disown([record]);
  },

  async view(world, { id, target }) {
    return world.clusters.catalog.queues.get(target)?.source?.id === id ? viewQueue(world, target) : undefined;
  },
};

function put(world: World, declaration: Declaration<ValidQueue>): string {
  const { cluster, object, made } = declaration;
  const manifest = confine(declaration);
  const { name } = manifest.metadata;
  const live = world.clusters.catalog;
  const old = live.queues.get(name)?.source;
  const source = { cluster, id: object.id, digest: digestOf([manifest, object.parents]) };
  if (old?.id === source.id && old.digest === source.digest) return name;

  const draft = live.copy();
  planQueue(world, draft, manifest, { owner: titleOf(cluster, object), source });
  if (old?.id !== source.id) checkConfinable(world, declaration);
  for (const record of draft.queues.values()) if (live.queues.get(record.name) !== record) world.queues.put(record);
  for (const parent of object.parents ?? []) weigh(world, parent, cluster);
  if (made && made.target !== name) queueKeeper.release(world, made);
  world.jobs.touchAll();
  return name;
}

/** Gives a parent its weight, if nobody declares it and it holds only this cluster's queues. */
function weigh(world: World, { metadata: { name }, spec: { weight } }: ValidQueue, cluster: string): void {
  const record = world.clusters.catalog.queues.get(name);
  if (!record || record.owner !== undefined || record.spec.weight === weight || name === "default") return;
  if (world.queues.subtree(name).some(({ owner, source }) => owner !== undefined && source?.cluster !== cluster))
    return;
  world.queues.put({ ...record, spec: { ...record.spec, weight } });
}

/** One cluster's object must not reach past a limit on clusters from above, nor put one on what is others'. */
function checkConfinable(world: World, { cluster, object, manifest }: Declaration<ValidQueue>): void {
  const { name } = manifest.metadata;
  const { catalog } = world.clusters;
  const parent = parentOf(name);
  const above = parent === undefined ? undefined : catalog.inherited(parent, "clusters");
  if (above && !above.includes(cluster)) {
    throw new MusterError("QueuePolicy", `queue ${parent} may not use ${cluster}, only ${list(above)}`);
  }
  if (name === "default" && (catalog.clusters.size > 1 || object.namespace !== undefined)) {
    const advice = "choose another name, or set it with muster apply";
    throw new MusterError("Conflict", `queue default serves everyone, and this would confine it; ${advice}`);
  }
  const wider = world.queues.subtree(name).find(({ name: each, owner, draining }) => {
    const clusters = catalog.inherited(each, "clusters");
    return (owner !== undefined || draining) && (clusters?.some((other) => other !== cluster) ?? true);
  });
  if (!wider) return;
  const whose = wider.owner === undefined ? "is being deleted" : `is owned by ${wider.owner}`;
  throw new MusterError("Conflict", `this would confine queue ${wider.name} to ${cluster}, and that queue ${whose}`);
}
