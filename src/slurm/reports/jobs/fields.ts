// What there is to say of a record. squeue, sacct and scontrol choose from these, and each writes them in its own way.

import type { IndexRange } from "../../../model/indexes.ts";
import { LIMITS } from "../../../model/limits.ts";
import type { Job } from "../../../model/schemas/job.ts";
import { CLUSTER_NAME } from "../../command.ts";
import { showHosts } from "../../hostlist.ts";
import { showSize, type Unit } from "../formats/sizes.ts";
import type { Value } from "../formats/values.ts";
import { showDependencies } from "./dependencies.ts";
import { showIndexes } from "./ids.ts";
import { commandOf, rawIdOf, streamOf, workDirOf } from "./paths.ts";
import { type JobRecord, msOf, nodesOf } from "./record.ts";
import { hasEnded, STATES, shownState } from "./states.ts";
import type { Users } from "./users.ts";

export interface Context {
  readonly nowMs: number;
  readonly users: Users;
  /** The jobs that others wait for, by id. */
  readonly awaited: ReadonlyMap<string, Job>;
  /** The host of each local cluster, whose node has a name that leads nowhere. */
  readonly hosts: ReadonlyMap<string, string>;
  /** The unit of all sizes. Without it, each has its own. */
  readonly unit?: Unit;
  /** Whether sizes stay in the unit that they are counted in. */
  readonly keepsUnits?: boolean;
}

export type Getter = (record: JobRecord, context: Context) => Value;

const SIGTERM = 15;
/** Slurm reports a job that ran out of memory as ended by this signal. */
const SIG_OOM = 125;

export const FIELDS = {
  id: ({ terms, index, indexes }): string =>
    `${terms.number}${indexes ? `_[${foldedIndexes(terms.job, indexes)}]` : index === undefined ? "" : `_${index}`}`,
  rawId: rawIdOf,
  arrayId: ({ terms }) => terms.number,
  arrayIndex: ({ terms, index, indexes }) => (indexes ? foldedIndexes(terms.job, indexes) : (index ?? "N/A")),
  name: ({ terms }) => terms.name,
  user: ({ terms }) => terms.user,
  uid: ({ terms }, { users }) => users.uid(terms.user),
  gid: ({ terms }, { users }) => users.gid(terms.user),
  cluster: () => CLUSTER_NAME,
  partition: ({ terms }) => terms.partition,
  account: ({ terms }) => terms.asked.account,
  qos: ({ terms }) => terms.qos,
  comment: ({ terms }) => terms.asked.comment,
  wckey: ({ terms }) => terms.asked.wckey,
  features: ({ terms }) => terms.asked.constraint,
  priority: ({ terms }) => terms.job.spec.priority,
  nice: ({ terms }) => 0 - terms.job.spec.priority,
  state: shownState,
  shortState: (record) => STATES[shownState(record)],
  reason: ({ reason }) => reason,
  dependency: ({ terms }, { awaited }) => showDependencies(terms.job, awaited),
  restarts: ({ restarts }) => restarts,
  mayRequeue: ({ terms }) => Number(terms.isBatch && terms.asked.requeue !== "false"),
  isBatch: ({ terms }) => Number(terms.isBatch),
  submit: ({ terms }) => ({ ms: terms.submitMs }),
  eligible: (record) => ({ ms: isEligible(record) ? record.terms.submitMs : undefined }),
  start: (record) => ({ ms: startOf(record) }),
  end: ({ endMs }) => ({ ms: endMs }),
  expectedStart: (record) => ({ ms: expectedStartOf(record) }),
  likelyStart: (record) => ({ ms: msOf(estimatesOf(record).likelyStartAt) }),
  startByLimits: (record) => ({ ms: msOf(estimatesOf(record).estimatedStartAt) }),
  expectedEnd: (record) => {
    const ms = record.endMs ?? (expectedStartOf(record) ?? Infinity) + record.terms.limitSeconds * 1000;
    return { ms: ms === Infinity ? undefined : ms };
  },
  elapsed: (record, { nowMs }) => ({ seconds: elapsedSeconds(record, nowMs) }),
  waited: (record, { nowMs }) => ({ seconds: secondsBetween(record.terms.submitMs, startOf(record) ?? nowMs) }),
  timeLimit: ({ terms }) => ({ seconds: terms.limitSeconds }),
  timeLeft: (record, { nowMs }) => ({
    seconds: Math.max(record.terms.limitSeconds - elapsedSeconds(record, nowMs), 0),
  }),
  nodeList: (record) => showHosts(nodesOf(record)),
  firstNode: (record) => nodesOf(record)[0],
  batchHost: ({ tasks: [first] }, { hosts }) => hosts.get(first?.status.cluster ?? "") ?? first?.status.node ?? "n/a",
  nodes: ({ terms }) => terms.total.nodes,
  cpus: ({ terms }) => terms.total.cpus,
  tasks: ({ terms }) => Number(terms.asked.tasks ?? terms.total.nodes),
  cpusPerTask: ({ terms: { asked, perNode } }) => Number(asked.cpusPerTask ?? (asked.command ? 1 : perNode.cpus)),
  cpusPerNode: ({ terms }) => terms.perNode.cpus,
  memory: ({ terms }, context) => showMegabytes(terms.total.megabytes, context),
  memoryPerNode: ({ terms }, context) => showMegabytes(terms.perNode.megabytes, context),
  gresPerNode: ({ terms: { perNode, gpuModel } }) =>
    perNode.gpus > 0 ? `gres:gpu:${gpuModel ? `${gpuModel}:` : ""}${perNode.gpus}` : "N/A",
  tres: (record, context): string => tresOf(record.terms.total, context).join(),
  exitCode: (record): string => exitOf(record).join(":"),
  command: ({ terms }) => commandOf(terms),
  workDir: ({ terms }) => workDirOf(terms),
  stdin: (record) => streamOf(record, "input"),
  stdout: (record) => streamOf(record, "output"),
  stderr: (record) => streamOf(record, "error"),
} satisfies Record<string, Getter>;

const FROM_FULL_JOB = new Set<Getter>([FIELDS.command, FIELDS.workDir, FIELDS.stdin, FIELDS.stdout, FIELDS.stderr]);

/** Whether any of these is missing from a brief listing. */
export function needFullJobs(getters: readonly Getter[]): boolean {
  return getters.some((getter) => FROM_FULL_JOB.has(getter));
}

/** `update` cannot take a job's parallelism away, so scontrol sets one that no array reaches. */
export function throttleOf({ spec: { parallelism } }: Job): number | undefined {
  return parallelism === LIMITS.arrayTasks ? undefined : parallelism;
}

function foldedIndexes(job: Job, indexes: readonly IndexRange[]): string {
  const throttle = throttleOf(job);
  return showIndexes(indexes) + (throttle === undefined ? "" : `%${throttle}`);
}

export function isEligible({ state, reason }: JobRecord): boolean {
  return state !== "PENDING" || (reason !== "JobHeldUser" && reason !== "Dependency");
}

/** For Slurm, a job that ends before it has started starts at its end. */
export function startOf({ startMs, endMs }: JobRecord): number | undefined {
  return startMs ?? endMs;
}

function expectedStartOf(record: JobRecord): number | undefined {
  const { likelyStartAt, estimatedStartAt } = estimatesOf(record);
  return startOf(record) ?? msOf(likelyStartAt ?? estimatedStartAt);
}

export function estimatesOf(record: JobRecord): { likelyStartAt?: string; estimatedStartAt?: string } {
  return startOf(record) !== undefined || hasEnded(record) ? {} : record.terms.job.status;
}

/** Times are shown in whole seconds, and a length must agree with them. */
function secondsBetween(fromMs: number, toMs: number): number {
  return Math.max(Math.floor(toMs / 1000) - Math.floor(fromMs / 1000), 0);
}

export function elapsedSeconds({ startMs, endMs }: JobRecord, nowMs: number): number {
  return startMs === undefined ? 0 : secondsBetween(startMs, endMs ?? nowMs);
}

/** The exit code and the signal. */
export function exitOf(record: JobRecord): readonly [number, number] {
  const { state, exitCode, startMs } = record;
  if (!hasEnded(record) || state === "COMPLETED") return [0, 0];
  if (state === "FAILED") return [exitCode || 1, 0];
  if (state === "OUT_OF_MEMORY") return [0, SIG_OOM];
  return [0, startMs === undefined ? 0 : SIGTERM];
}

function showMegabytes(megabytes: number, { unit, keepsUnits }: Context): string {
  return showSize(megabytes, "M", unit ?? (keepsUnits ? "M" : undefined));
}

export function tresOf({ cpus, megabytes, nodes, gpus }: JobRecord["terms"]["total"], context: Context): string[] {
  const memory = megabytes > 0 ? [`mem=${showMegabytes(megabytes, context)}`] : [];
  return [`cpu=${cpus}`, ...memory, `node=${nodes}`, `billing=${cpus}`, ...(gpus > 0 ? [`gres/gpu=${gpus}`] : [])];
}
