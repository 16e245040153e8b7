// Muster acts with its own credentials, and must not lend them to those who are not admins.

import { type Actor, isParty } from "../../auth/actor.ts";
import { errorAt, formatPath, MusterError } from "../../model/errors.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { powersInObject } from "../../model/schemas/job-object.ts";
import { powersIn } from "../../model/schemas/pod-template.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";

export function checkPowers(catalog: Catalog, actor: Actor, spec: JobSpec): void {
  if (actor.isAdmin) return;
  const { queue, groups, object, companions = [] } = spec;
  const allowed = catalog.inherited(queue, "allow") ?? [];
  // A dataset's location can hold a credential. A party is given one only under a grant.
  const withInputs = isParty(actor) ? -1 : groups.findIndex(({ inputs = [] }) => inputs.length > 0);
  const places = [
    ...groups.map(({ podTemplate = {} }, at) => ({ at: ["groups", at, "podTemplate"], powers: powersIn(podTemplate) })),
    { at: ["object"], powers: object ? powersInObject(object) : [] },
    ...companions.map((each, at) => ({
      at: ["companions", at],
      powers: each.kind === "TrainingRuntime" ? powersInObject(each) : [],
    })),
    { at: ["groups", withInputs], powers: withInputs < 0 ? [] : [{ power: "datasets" as const, path: ["inputs"] }] },
  ];
  for (const { at, powers } of places) {
    const denied = powers.find(({ power }) => !allowed.includes(power));
    if (!denied) continue;
    const what =
      denied.power === "ownPodSpecs" ? `a ${object?.kind} makes its own pod specs, so it` : formatPath(denied.path);
    const message = `${what} needs an admin, or "${denied.power}" in the allow list of queue ${queue}`;
    throw errorAt("QueuePolicy", ["spec", ...at, ...denied.path], message);
  }
}

/** The highest priority that those who are not admins may have in a queue. */
export function highestPriority(catalog: Catalog, queue: string): number {
  return catalog.inherited(queue, "maxPriority") ?? 0;
}

/** `from` is the field that gave the priority. */
export function checkPriority(
  catalog: Catalog,
  actor: Actor,
  { queue, priority, priorityClass }: JobSpec,
  from: "priority" | "priorityClass" = "priority",
): void {
  const most = highestPriority(catalog, queue);
  if (actor.isAdmin || isParty(actor) || priority <= most) return;
  const source = from === "priority" ? "" : `, of ${priorityClass?.kind} ${priorityClass?.name},`;
  const message = `priority ${priority}${source} needs an admin; the maxPriority of queue ${queue} is ${most}`;
  throw errorAt("QueuePolicy", ["spec", from], message);
}

/** To exec into work, start it again or give it more tasks is to use its powers, whoever submitted it. */
export function checkMayDrive(catalog: Catalog, actor: Actor, { record, definition }: StoredJob): void {
  if (actor.isAdmin) return;
  checkPowers(catalog, actor, definition.spec);
  // A cluster of processes is opened to a host by the allowLocal of that host's Link.
  if (isParty(actor)) return;
  const clusters = [...catalog.clustersFor({ ...definition, byUser: false }), ...record.clustersUsed];
  const closed = clusters.find((name) => catalog.lacking(name, { ...definition, byUser: true }) === "opening");
  if (closed !== undefined) throw new MusterError("Forbidden", notOpen(closed));
}

export function notOpen(cluster: string): string {
  return `only admins may use ${cluster}, since it runs commands as the server's user and does not have openToUsers`;
}
