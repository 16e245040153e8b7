// What is hidden from other users. Anyone may see that work exists, whose it is, its resources and why it waits.

import { type Actor, isParty } from "../../auth/actor.ts";
import { altered } from "../../model/altered.ts";
import { briefObject } from "../../model/brief-spec.ts";
import { errorAt } from "../../model/errors.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import type { SwarmTemplate } from "../../model/schemas/swarm.ts";
import type { JobRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";
import { manages } from "./permissions.ts";

export const HIDDEN = "(hidden)";

/** Only the owner sees an environment's values. Those who manage the work also see its command. */
export type Visibility = "owner" | "manager" | "other";

type Program = Pick<SwarmTemplate, "command" | "env" | "workingDir" | "podTemplate" | "ready">;

/** These fields say as much of what a job runs as its command does. */
const WITH_THE_COMMAND = Object.fromEntries(
  ["matrix", "eachLine", "eachRow", "files", "inputs", "outputs"].map((field) => [field, undefined]),
);

/** Admins see all of another party's work, since they approve it and answer for it. */
export function visibilityOf(catalog: Catalog, actor: Actor, record: Pick<JobRecord, "owner" | "queue">): Visibility {
  if (record.owner === actor.user || (actor.isAdmin && isParty({ user: record.owner }))) return "owner";
  return manages(catalog, actor, record) ? "manager" : "other";
}

export function specFor(visibility: Visibility, spec: JobSpec): JobSpec {
  if (visibility === "owner") return spec;
  const { object, groups } = spec;
  const managed = altered(spec, {
    object: object && briefObject(object),
    companions: undefined,
    groups: groups.map((group) => programFor(visibility, group)),
  });
  return visibility === "other" ? Object.assign(managed, WITH_THE_COMMAND) : managed;
}

export function programFor<Given extends Program>(visibility: Visibility, program: Given): Given {
  if (visibility === "owner") return program;
  const { env, command } = program;
  // A template may hold variables too.
  const managed = Object.assign({}, program, {
    env: env && Object.fromEntries(Object.keys(env).map((key) => [key, HIDDEN])),
    podTemplate: undefined,
  });
  if (visibility === "manager") return managed;
  return Object.assign(managed, { command: command && [HIDDEN], workingDir: undefined, ready: undefined });
}

/** Refuses a new job that was copied from one which its reader was not shown whole. */
export function refuseHidden({ groups }: JobSpec): void {
  for (const [at, { command, env = {} }] of groups.entries()) {
    const variable = Object.keys(env).find((name) => env[name] === HIDDEN);
    const path = command?.[0] === HIDDEN ? ["command"] : variable !== undefined && ["env", variable];
    const message = `"${HIDDEN}" stands for what only the owner of the copied job may see; give the real value`;
    if (path) throw errorAt("Invalid", ["spec", "groups", at, ...path], message);
  }
}

/** Hides a status's message from other users, since it can quote a command or its output. */
export function statusFor<Status extends { readonly message?: string }>(
  visibility: Visibility,
  status: Status,
): Status {
  return visibility === "other" ? { ...status, message: undefined } : status;
}
