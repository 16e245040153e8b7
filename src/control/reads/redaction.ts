// Leaves out the messages of tasks and events, and the parameters of tasks, that the reader may not see.

import type { Actor } from "../../auth/actor.ts";
import type { JobOwner } from "../../store/history.ts";
import type { EventRecord, JobRecord, TaskRecord } from "../../store/records.ts";
import { statusFor, visibilityOf } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Swarms } from "../workloads/swarm/index.ts";

export type RedactionDeps = Pick<Kernel, "history"> & { catalog: Catalog; jobs: Jobs; swarms: Swarms };

/** Who may read a message: everyone, only admins, or those who manage this job. */
export type Audience = "everyone" | "admins" | JobOwner;

/**
 * Returns stored tasks as the reader may see them, with their latest usage. `listedFor` is the job whose list this is.
 * It answers for the tasks that it took over from jobs before it.
 */
export async function tasksFor(
  deps: RedactionDeps,
  actor: Actor,
  stored: readonly TaskRecord[],
  listedFor?: JobRecord,
): Promise<TaskRecord[]> {
  const tasks = stored.map((task) => {
    const usage = deps.jobs.tasks.get(task.id)?.gauge?.totals;
    return usage ? { ...task, usage } : task;
  });
  if (actor.isAdmin) return tasks;
  const withSecrets = tasks.filter(({ message, parameters, outputs }) => message || parameters || outputs?.fault);
  const owners = await ownersOf(deps, listedFor ? [] : withSecrets);
  return tasks.map((task) => {
    if (isIn(deps.catalog, actor, listedFor ?? owners.get(task.job) ?? "admins")) return task;
    const outputs = task.outputs && { ...task.outputs, fault: undefined };
    return statusFor("other", { ...task, parameters: undefined, outputs });
  });
}

export async function eventsFor(deps: RedactionDeps, actor: Actor, events: EventRecord[]): Promise<EventRecord[]> {
  if (actor.isAdmin) return events;
  const audienceOf = await audiencesOf(deps, events);
  return events.map((event) => (isIn(deps.catalog, actor, audienceOf(event)) ? event : statusFor("other", event)));
}

/** Returns a function that gives the audience of each of these events. */
export async function audiencesOf(
  deps: RedactionDeps,
  events: readonly EventRecord[],
): Promise<(event: EventRecord) => Audience> {
  const owners = await ownersOf(
    deps,
    events.filter(({ message }) => message !== undefined),
  );
  return (event) => liveAudienceOf(deps, event) ?? owners.get(event.job ?? "") ?? "admins";
}

/** Undefined if only the store can tell, since the event's job has left memory. */
export function liveAudienceOf({ jobs, swarms }: RedactionDeps, event: EventRecord): Audience | undefined {
  if (event.message === undefined) return "everyone";
  if (event.kind !== "Swarm") return event.job === undefined ? "everyone" : jobs.get(event.job)?.record;
  // An earlier swarm of that name may have been somebody else's.
  const record = swarms.byName.get(event.name)?.job.record;
  return record && record.createdAtMs <= event.atMs ? record : "admins";
}

export function isIn(catalog: Catalog, actor: Actor, audience: Audience): boolean {
  if (actor.isAdmin || audience === "everyone") return true;
  return audience !== "admins" && visibilityOf(catalog, actor, audience) !== "other";
}

async function ownersOf(
  { jobs, history }: RedactionDeps,
  records: readonly { readonly job?: string }[],
): Promise<Map<string, JobOwner>> {
  const ids = [...new Set(records.flatMap(({ job }) => job ?? []))];
  const live = ids.flatMap((id) => jobs.get(id)?.record ?? []);
  const ended = await history.ownersOf(ids.filter((id) => !jobs.get(id)));
  return new Map([...live, ...ended].map((owner) => [owner.id, owner]));
}
