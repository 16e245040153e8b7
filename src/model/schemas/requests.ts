import { z } from "zod";
import { LIMITS } from "../limits.ts";
import type { GapCause } from "../log-gaps.ts";
import type { Parameters } from "../sweep/placeholders.ts";
import type { Cluster } from "./cluster.ts";
import type { Dataset, Grant } from "./dataset.ts";
import { eventKind } from "./event.ts";
import { qualifiedName, statusText, timestamp } from "./fields.ts";
import type { Job } from "./job.ts";
import { describedKinds } from "./job-kind.ts";
import type { Link } from "./link.ts";
import { type Position, pageQuery, queryText } from "./page-query.ts";
import { partyStatus } from "./party.ts";
import { role } from "./people.ts";
import type { Queue } from "./queue.ts";
import type { Swarm } from "./swarm.ts";

const flag = z.stringbool().optional();
const count = z.coerce.number<number>().int();

const job = queryText().optional().describe("An id, a number, or the name of the caller's newest job of that name");
const label = queryText(8 * LIMITS.queryLength)
  .optional()
  .describe("key=value, key!=value, key or !key, joined by commas");
const state = queryText().optional().describe("States, or queued, active, finished or cancelled, joined by commas");
const since = queryText().optional().describe("A time, or a duration back from now");

export const jobQuery = pageQuery.extend({
  name: queryText().optional(),
  search: queryText(253)
    .optional()
    .describe("Words that are each a part of the name or the owner, the start of the id, or a number"),
  numbers: z
    .string()
    .regex(/^\d{1,15}(,\d{1,15})*$/, "must be numbers, joined by commas")
    .refine((text) => text.split(",").length <= LIMITS.numbers, `may have at most ${LIMITS.numbers} numbers`)
    .optional()
    .describe("The jobs that have these numbers, or whose tasks do, joined by commas"),
  owner: queryText().optional().describe("Default: the caller, unless allUsers is set"),
  queue: queryText().optional().describe("This queue and those under it"),
  node: queryText().optional().describe("Jobs that have had a task on this node: NAME in any cluster, or CLUSTER/NAME"),
  label,
  state,
  since,
  allUsers: flag,
  brief: flag.describe("Leaves out each group's command, env and podTemplate, an object's spec, and its companions"),
});
export const taskQuery = pageQuery.extend({
  job,
  state,
  since,
  endedSince: since.describe("Only those that have ended since this time, or this duration back from now"),
  node: queryText().optional().describe("NAME in any cluster, or CLUSTER/NAME"),
  name: queryText().optional().describe("With job: only the attempts of this task, GROUP-INDEX"),
  allAttempts: flag.describe(
    "Whether to list the attempts that were followed by another. Default: yes, unless state leaves out Completed",
  ),
});
export const ownerQuery = pageQuery.omit({ count: true });
export const labelQuery = pageQuery.extend({ label });
export const briefQuery = z.strictObject({
  brief: flag.describe("Leaves out the lists of items, and keeps the counts"),
});
export const swarmQuery = labelQuery.extend({ ...briefQuery.shape, queue: jobQuery.shape.queue });
export const nodeQuery = labelQuery.extend({ cluster: queryText().optional() });

const eventFilter = { job, kind: eventKind.optional(), name: queryText().optional() };
export const eventQuery = pageQuery.extend({ ...eventFilter, since });
export const watchQuery = z.strictObject({
  ...eventFilter,
  cursor: count.min(0).optional().describe("The id of the last event seen; default: from now on"),
});

export const logQuery = z.strictObject({
  task: queryText().optional().describe("GROUP-INDEX; default: all tasks"),
  container: queryText().optional().describe("Default: the main one"),
  attempt: count.min(1).optional().describe("Default: each task's last; with follow, also those to come"),
  state: state.describe("Only the tasks in these states, joined by commas. It cannot be combined with follow"),
  allAttempts: flag,
  tailBytes: count
    .min(1)
    .max(LIMITS.tailBytes)
    .optional()
    .describe("Only so much of the end of each log. It cannot be combined with follow"),
  follow: flag,
  attached: flag.describe(
    "For the job's owner: while this stream is open, output is held until it is reported as taken",
  ),
});

export const outputTaken = z.strictObject({
  tasks: z
    .array(z.strictObject({ task: z.string().max(63), attempt: z.int().min(1), offset: z.int().min(0) }))
    .max(LIMITS.itemsPerCall),
});
export type OutputTaken = z.output<typeof outputTaken>;

export const forceQuery = z.strictObject({ force: flag });

/** The query of a deletion that may take something away from another party. */
export const deletionQuery = forceQuery.extend({
  reason: queryText(LIMITS.reasonLength)
    .optional()
    .describe("Kept with a revoked grant, or told to the host of a swarm that is stopped here"),
});
export type DeletionQuery = z.output<typeof deletionQuery>;

export const retryQuery = z.strictObject({
  fromScratch: flag.describe("Runs every task again, on new volumes"),
});

export const submitQuery = z.strictObject({
  dryRun: flag.describe("Makes nothing, and answers with forecasts"),
  attached: flag.describe("Holds the jobs' output from its first byte, for a reader that is about to attach"),
});

export const nodeChange = z.strictObject({
  labels: z.record(qualifiedName, z.string().max(63).nullable()).describe("Null removes a label"),
});

const otherJob = z.object({ id: z.string(), name: z.string(), owner: z.string() });

const prospects = {
  ahead: z.object({
    count: z.int().describe("How many waiting jobs of its queue go before it"),
    jobs: z.array(otherJob).describe("The first few"),
  }),
  inTheWay: z.object({
    count: z.int().describe("How many running jobs hold the nodes or the quota that it waits for"),
    jobs: z
      .array(otherJob.extend({ endsBy: timestamp.optional().describe("When its time limit is up") }))
      .describe("The few that end last"),
  }),
  estimatedStartAt: timestamp.optional().describe("If all that is ahead of it runs to its time limit"),
  likelyStartAt: timestamp.optional().describe("If all that is ahead of it runs as long as such work has"),
  estimatedAt: timestamp.optional().describe("When those times were worked out"),
  estimate: z.string().describe("What those times rest on, or why there are none"),
  advice: z.string().optional().describe("A change that would start it sooner"),
};

/** Why a job waits, what is ahead of it, and when it should start. */
export const explanation = z.object({
  id: z.string(),
  name: z.string(),
  state: z.string(),
  ...statusText,
  ...prospects,
  parties: z.array(partyStatus).optional().describe("Of a joint job, at its host"),
});
export type Explanation = z.output<typeof explanation>;

/** What would become of a job, were it submitted now. */
export const forecast = z.object({
  name: z.string(),
  objection: z.string().optional().describe("Why the job would end at once, in words that follow its name"),
  ...prospects,
  clusters: z.array(
    z.object({
      cluster: z.string(),
      fits: z.enum(["now", "later", "never"]),
      reason: z.string(),
      message: z.string(),
    }),
  ),
});
export type Forecast = z.output<typeof forecast>;

export type JobQuery = z.output<typeof jobQuery>;
export type TaskQuery = z.output<typeof taskQuery>;
export type OwnerQuery = z.output<typeof ownerQuery>;
export type LabelQuery = z.output<typeof labelQuery>;
export type SwarmQuery = z.output<typeof swarmQuery>;
export type NodeQuery = z.output<typeof nodeQuery>;
export type EventQuery = z.output<typeof eventQuery>;
export type WatchQuery = z.output<typeof watchQuery>;
export type LogQuery = z.output<typeof logQuery>;

export interface Page<Item> {
  readonly items: Item[];
  /** The cursor of the next page; absent on the last. */
  readonly next?: string;
  /** Only if the query asked for a `count`. */
  readonly position?: Position;
}

export interface Applied {
  readonly result: "created" | "updated" | "unchanged";
  readonly object: Job | Queue | Cluster | Swarm | Link | Dataset | Grant;
}

export const deletion = z.object({
  kind: z.string(),
  name: z.string(),
  id: z.string().optional(),
  deleted: z.boolean().describe("False while its work is still ending; it then goes by itself"),
});
export type Deletion = z.output<typeof deletion>;

/** A piece of one task's output. A jump in `offset` is a gap in the log, and `gap` may say why it is there. */
export interface LogChunk {
  readonly task: string;
  readonly attempt: number;
  readonly offset: number;
  readonly data: Uint8Array;
  readonly gap?: GapCause;
  /** Of a task of a sweep. */
  readonly parameters?: Parameters;
}

export const serverInfo = z.object({
  version: z.string(),
  hostname: z.string(),
  pid: z.int(),
  user: z.string().describe("Who the token belongs to"),
  role,
  groups: z.array(z.string()),
  manages: z.array(z.string()).describe("The queues whose jobs the caller manages through access.admin"),
  token: z.string().optional().describe("The id of the token; the home's own has none, and never expires"),
  expiresAt: timestamp.optional(),
  jobKinds: describedKinds.optional().describe("The kinds of job that its configuration describes"),
});
export type ServerInfo = z.output<typeof serverInfo>;
