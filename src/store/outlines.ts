// A long definition is stored a second time as an outline, without what its tasks run, so that a list need not read it.

import { briefSpec } from "../model/brief-spec.ts";
import type { Group } from "../model/schemas/job.ts";
import { BulkWrite } from "./bulk-write.ts";
import type { JointDefinition } from "./joint-records.ts";
import type { ObservedDefinition } from "./observed-record.ts";
import type { JobDefinition } from "./records.ts";
import { hasSharedTexts } from "./shared-texts.ts";
import type { SwarmJobDefinition } from "./swarms.ts";
import type { Tables } from "./tables.ts";

/** A definition of at most this size is read in place of an outline, even of one that is left from before a change. */
export const OUTLINED_PAST_BYTES = 2048;

export const OUTLINES = new BulkWrite("job_outlines", ["job"], ["body", "variables", "commands"]);

type AnyDefinition = JobDefinition & JointDefinition & ObservedDefinition & SwarmJobDefinition;

/** What an outline has of each group's program, in columns of their own for the readers who are shown it. */
export type ProgramPart = "variables" | "commands";

/** Returns the row for a stored definition whose JSON is `body`, or none if that is short and all that there is. */
export function outlineRows(job: string, definition: AnyDefinition, body: string): Tables["job_outlines"][] {
  if (Buffer.byteLength(body) <= OUTLINED_PAST_BYTES && !hasSharedTexts(definition)) return [];
  const { caller: _, afterAsWritten: __, inputsAsWritten: ___, spec, joint, source, swarm, ...rest } = definition;
  const outline = {
    ...rest,
    spec: briefSpec(spec),
    joint: joint && { ...joint, groups: briefSpec({ ...spec, groups: [...joint.groups] }).groups },
    source: source && { ...source, submitted: undefined },
    swarm: swarm && { ...swarm, templates: [] },
  };
  const groups = [...spec.groups, ...(joint?.groups ?? [])];
  const variables = groups.map(({ command, env }) => ({
    command: command && [],
    env: env && Object.fromEntries(Object.keys(env).map((name) => [name, ""])),
  }));
  const commands = groups.map(({ command }) => ({ command }));
  return [
    { job, body: JSON.stringify(outline), variables: JSON.stringify(variables), commands: JSON.stringify(commands) },
  ];
}

/** Puts a part that was stored apart back into the outline's groups. */
export function withPart(outline: AnyDefinition, part: readonly Partial<Group>[]): AnyDefinition {
  const { spec, joint } = outline;
  const filled = (groups: readonly Group[], from: number): Group[] =>
    groups.map((group, at) => ({ ...group, ...part[from + at] }));
  return {
    ...outline,
    spec: { ...spec, groups: filled(spec.groups, 0) },
    joint: joint && { ...joint, groups: filled(joint.groups, spec.groups.length) },
  };
}
