// Who may do what to which object. What each role may ask for at all is declared on the routes.

import { isDeepStrictEqual } from "node:util";
import { type Actor, isNamespace, isParty, requireAdmin } from "../../auth/actor.ts";
import { errorAt, MusterError } from "../../model/errors.ts";
import { lineage } from "../../model/queue-path.ts";
import type { QueueSpec, ValidQueue } from "../../model/schemas/queue.ts";
import { list } from "../../model/wording.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { JobRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";

/** A queue's admins are also those of every queue under it. */
export function isQueueAdmin({ queues }: Catalog, actor: Actor, queue: string): boolean {
  return lineage(queue).some((name) => isAmong(actor, queues.get(name)?.spec.access?.admin));
}

/** Whether the actor may change a job or a swarm, and see what it runs and prints. */
export function manages(catalog: Catalog, actor: Actor, { owner, queue }: JobRecord): boolean {
  return actor.isAdmin || actor.user === owner || isQueueAdmin(catalog, actor, queue);
}

export function requireManager(catalog: Catalog, actor: Actor, record: JobRecord, deed: string): void {
  if (manages(catalog, actor, record)) return;
  const who = `only its owner, the admins of queue ${record.queue} and admins may ${deed}`;
  throw new MusterError("Forbidden", `${record.name} belongs to ${record.owner}; ${who}`);
}

export function checkMaySubmit(catalog: Catalog, actor: Actor, queue: string): void {
  if (actor.isAdmin || isNamespace(actor) || isParty(actor)) return;
  const allowed = lineage(queue)
    .map((name) => catalog.queues.get(name)?.spec.access?.submit)
    .find((entries) => entries !== undefined);
  if (!allowed || isAmong(actor, allowed) || isQueueAdmin(catalog, actor, queue)) return;
  const message = `${actor.user} may not submit to queue ${queue}, which is for ${list(allowed) || "its admins"}`;
  throw errorAt("Forbidden", ["spec", "queue"], message);
}

/** A queue's admins may say who submits to it. All else in it is a limit on them. */
export function checkMayWriteQueue(catalog: Catalog, actor: Actor, { metadata, spec }: ValidQueue): void {
  if (actor.isAdmin) return;
  const { name, labels = {} } = metadata;
  const old = catalog.queues.get(name);
  if (!old || old.draining) return requireAdmin(actor, "make a queue");
  if (!isQueueAdmin(catalog, actor, name)) return requireAdmin(actor, `change queue ${name}`);
  const fixed = ({ access = {}, ...rest }: QueueSpec): object => ({
    ...rest,
    "access.admin": access.admin,
    "access.namespaces": access.namespaces,
  });
  const [field] = changedFields(fixed(old.spec), fixed(spec));
  const isRelabelled = !isDeepStrictEqual({ ...old.labels }, { ...labels });
  if (field === undefined && !isRelabelled) return;
  const message = `only an admin may change the ${field ?? "labels"} of queue ${name}; its own admins set access.submit`;
  throw errorAt("Forbidden", field === undefined ? ["metadata", "labels"] : ["spec", ...field.split(".")], message);
}

export function changedFields(before: object, after: object): string[] {
  const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const fields = [...new Set([...was.keys(), ...is.keys()])];
  return fields.filter((field) => digestOf({ value: was.get(field) }) !== digestOf({ value: is.get(field) }));
}

function isAmong({ user, groups = [] }: Actor, entries: readonly string[] = []): boolean {
  return entries.some((entry) => (entry.startsWith("group:") ? groups.includes(entry.slice(6)) : entry === user));
}
