import { MusterError } from "../../model/errors.ts";
import { list, quote, suggest } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import { isNamespace } from "../access/actor.ts";
import type { KnownNode } from "../clusters/nodes.ts";
import type { ClusterLink } from "../loop/cluster-watcher.ts";
import type { Actor, World } from "../world.ts";

/**
 * A job by its id, or else the actor's newest of that name. One that has not ended is the live object, so its state is
 * current however long the caller holds it.
 */
export async function findJob(world: World, actor: Actor, reference: string): Promise<StoredJob | undefined> {
  return (await jobById(world, reference)) ?? (await jobByName(world, actor, reference));
}

export async function requireJob(world: World, actor: Actor, reference: string): Promise<StoredJob> {
  const job =
    (await findJob(world, actor, reference)) ??
    world.swarms.find(reference)?.job ??
    (await unownedByName(world, reference));
  if (job) return job;
  throw new MusterError("NotFound", `no job has the id ${quote(reference)}, and none of yours has that name`);
}

export async function jobById(world: World, id: string): Promise<StoredJob | undefined> {
  return world.jobs.get(id) ?? (await world.history.jobsById([id]))[0];
}

export async function jobByName(world: World, actor: Actor, name: string): Promise<StoredJob | undefined> {
  const [newest] = await world.history.jobs({ owner: actor.user, name, limit: 1 });
  // It may have ended since that was read.
  return newest && (newest.record.finishedAtMs === undefined ? jobById(world, newest.record.id) : newest);
}

/** Jobs that come from a cluster or a host are nobody's own, so anyone may name them. */
async function unownedByName(world: World, name: string): Promise<StoredJob | undefined> {
  // Their records are written behind.
  await world.ledger.catchUp();
  const newest = (await world.history.jobs({ name, limit: 100 })).find(
    ({ record, definition }) => definition.part ?? definition.source ?? isNamespace({ user: record.owner }),
  );
  return newest && jobById(world, newest.record.id);
}

export function requireCluster(world: World, name: string): ClusterLink {
  const link = world.clusters.link(name);
  if (link) return link;
  throw noSuch("cluster", name, world.clusters.catalog.clusters.keys());
}

/** `NAME`, or `CLUSTER/NAME` where several clusters have a node of that name. */
export function requireNode(world: World, reference: string): { link: ClusterLink; node: KnownNode } {
  const links = world.clusters.all();
  const found = links.flatMap((link) => {
    const name = reference.startsWith(`${link.name}/`) ? reference.slice(link.name.length + 1) : reference;
    const node = link.nodes.known.get(name);
    return node ? [{ link, node }] : [];
  });
  const [first, second] = found;
  if (!first)
    throw noSuch(
      "node",
      reference,
      links.flatMap(({ nodes }) => [...nodes.known.keys()]),
    );
  if (!second) return first;
  const choices = list(
    found.map(({ link }) => `${link.name}/${reference}`),
    "or",
  );
  throw new MusterError("Conflict", `several clusters have a node ${quote(reference)}; write ${choices}`);
}

export function noSuch(kind: string, name: string, known: Iterable<string>): MusterError {
  return new MusterError("NotFound", `there is no ${kind} ${quote(name)}${suggest(name, known)}`);
}
