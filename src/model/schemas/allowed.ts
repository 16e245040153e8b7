import { z } from "zod";

/** What a viewer can do too. */
export const READING_ACTIONS = ["logs", "outputs"] as const;

const CHANGING_ACTIONS = [
  "exec",
  "update",
  "scale",
  "hold",
  "release",
  "suspend",
  "resume",
  "retry",
  "retryWithChange",
  "kill",
  "cancelTasks",
  "cancel",
  "forceCancel",
  "delete",
  "stop",
  "forceDelete",
] as const;

export const CHANGEABLE_FIELDS = ["queue", "priority", "timeLimit", "parallelism", "resources", "after"] as const;
export type ChangeableField = (typeof CHANGEABLE_FIELDS)[number];

/** What the caller can do to a job or a swarm just now. An action that would change nothing is left out. */
export const allowed = z.object({
  actions: z.array(z.enum([...READING_ACTIONS, ...CHANGING_ACTIONS])),
  changeable: z
    .array(z.enum(CHANGEABLE_FIELDS))
    .describe("The fields that update takes, or of a job that has ended, retry"),
  scalable: z
    .array(z.object({ group: z.string().optional(), least: z.int(), most: z.int() }))
    .describe("The sizes that scale takes: of a swarm, or of each group of a job that can be resized"),
  killable: z
    .array(z.object({ task: z.string(), attempt: z.int(), force: z.boolean() }))
    .optional()
    .describe("Of a swarm: the body of kill for each member that it would stop, or by force give up"),
});

export type Allowed = z.output<typeof allowed>;
export type Action = Allowed["actions"][number];
