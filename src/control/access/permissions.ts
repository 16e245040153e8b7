// Who may do what to which object. The routes declare which roles may call them at all.

import { isDeepStrictEqual } from "node:util";
import { type Actor, isNamespace, isParty, requireAdmin } from "../../auth/actor.ts";
import { errorAt, MusterError } from "../../model/errors.ts";
import { EVERYONE, isAmong } from "../../model/people.ts";
import { parentOf } from "../../model/queue-path.ts";
import type { QueueSpec, ValidQueue } from "../../model/schemas/queue.ts";
import { list } from "../../model/wording.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { JobRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";

/** A queue's admins are also those of every queue under it. */
export function isQueueAdmin(catalog: Catalog, actor: Actor, queue: string): boolean {
  for (let name: string | undefined = queue; name !== undefined; name = parentOf(name)) {
    const admins = (catalog.queues.get(name)?.spec ?? catalog.wanted.get(name))?.access?.admin;
    if (admins && isAmong(actor, admins)) return true;
  }
  return false;
}

/** Whether the actor may change a job or a swarm, and see what it runs and prints. */
export function manages(catalog: Catalog, actor: Actor, { owner, queue }: Pick<JobRecord, "owner" | "queue">): boolean {
  return actor.isAdmin || actor.user === owner || isQueueAdmin(catalog, actor, queue);
}

export function requireManager(
  catalog: Catalog,
  actor: Actor,
  record: Pick<JobRecord, "name" | "owner" | "queue">,
  action: string,
): void {
  if (manages(catalog, actor, record)) return;
  const who = `only its owner, the admins of queue ${record.queue} and admins may ${action}`;
  throw new MusterError("Forbidden", `${record.name} belongs to ${record.owner}; ${who}`);
}

export function maySubmit(catalog: Catalog, actor: Actor, queue: string): boolean {
  if (actor.isAdmin || isNamespace(actor) || isParty(actor)) return true;
  const allowed = catalog.access(queue, "submit") ?? [EVERYONE];
  return allowed.includes(EVERYONE) || isAmong(actor, allowed) || isQueueAdmin(catalog, actor, queue);
}

export function checkMaySubmit(catalog: Catalog, actor: Actor, queue: string): void {
  if (maySubmit(catalog, actor, queue)) return;
  const allowed = catalog.access(queue, "submit") ?? [];
  const message = `${actor.user} may not submit to queue ${queue}, which is for ${list(allowed) || "its admins"}`;
  throw errorAt("Forbidden", ["spec", "queue"], message);
}

/** A queue's admins may say who submits to it. Its other fields are limits on them, so only an admin changes those. */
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
    "access.namespaceSelectors": access.namespaceSelectors,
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
