// What is left out for others. Anyone may see that work exists, whose it is, what it holds and why it waits.
import type { JobSpec } from "../../model/schemas/job.ts";
import type { SwarmTemplate } from "../../model/schemas/swarm.ts";
import type { EventRecord, JobRecord, TaskRecord } from "../../store/records.ts";
import type { World } from "../world.ts";
import type { Actor } from "./actor.ts";
import { manages } from "./permissions.ts";

export const HIDDEN = "(hidden)";

/** An environment is for the owner alone. A command is also for those who manage the work. */
export type Sight = "owner" | "manager" | "other";

type Program = Pick<SwarmTemplate, "command" | "env" | "workingDir" | "podTemplate" | "ready">;

export function sightOf({ clusters }: World, actor: Actor, record: JobRecord): Sight {
  if (record.owner === actor.user) return "owner";
  return manages(clusters.catalog, actor, record) ? "manager" : "other";
}

export function specFor(sight: Sight, spec: JobSpec): JobSpec {
  if (sight === "owner") return spec;
  const { object, groups } = spec;
  // Annotations often hold a copy of the whole object.
  const { annotations: _, ...metadata } = object?.metadata ?? {};
  return {
    ...spec,
    object: object && { apiVersion: object.apiVersion, kind: object.kind, metadata, spec: {} },
    companions: undefined,
    groups: groups.map((group) => programFor(sight, group)),
  };
}

export function programFor<Given extends Program>(sight: Sight, program: Given): Given {
  if (sight === "owner") return program;
  const { env, command } = program;
  // A template may hold variables too.
  const managed = {
    ...program,
    env: env && Object.fromEntries(Object.keys(env).map((key) => [key, HIDDEN])),
    podTemplate: undefined,
  };
  if (sight === "manager") return managed;
  return { ...managed, command: command && [HIDDEN], workingDir: undefined, ready: undefined };
}

/** A message can quote a command or its output. */
export function statusFor<Status extends { readonly message?: string }>(sight: Sight, status: Status): Status {
  return sight === "other" ? { ...status, message: undefined } : status;
}

export async function tasksFor(world: World, actor: Actor, tasks: TaskRecord[]): Promise<TaskRecord[]> {
  if (actor.isAdmin) return tasks;
  const sightOfJob = await sightsOf(world, actor, tasks);
  return tasks.map((task) => statusFor(sightOfJob(task.job), task));
}

export async function eventsFor(world: World, actor: Actor, events: EventRecord[]): Promise<EventRecord[]> {
  if (actor.isAdmin) return events;
  const sightOfJob = await sightsOf(world, actor, events);
  return events.map((event) => {
    if (event.kind !== "Swarm") return event.job === undefined ? event : statusFor(sightOfJob(event.job), event);
    // An earlier swarm of that name may have been somebody else's.
    const record = world.swarms.byName.get(event.name)?.job.record;
    return statusFor(record && record.createdAtMs <= event.atMs ? sightOf(world, actor, record) : "other", event);
  });
}

async function sightsOf(
  world: World,
  actor: Actor,
  told: readonly { readonly job?: string; readonly message?: string }[],
): Promise<(job: string) => Sight> {
  const { jobs, history } = world;
  const ids = [...new Set(told.flatMap(({ job, message }) => (job && message ? [job] : [])))];
  const live = ids.flatMap((id) => jobs.get(id) ?? []);
  const ended = await history.jobsById(ids.filter((id) => !jobs.get(id)));
  const sights = new Map([...live, ...ended].map(({ record }) => [record.id, sightOf(world, actor, record)]));
  return (job) => sights.get(job) ?? "other";
}
