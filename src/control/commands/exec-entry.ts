// The way into a running task, which exec, cp and port-forward share.
import type { Actor } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import type { Executor } from "../../executors/contract.ts";
import { CAPABILITIES } from "../../model/capabilities.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayDrive } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import { type Jobs, type LiveTask, taskName } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

const RECORDED_CHARACTERS = 1024;
const MEMBERS = { exec: "exec", portForward: "forwardPort", files: "files" } as const;

type Entrances = Pick<Executor, (typeof MEMBERS)[keyof typeof MEMBERS]>;

export interface ExecDeps extends Pick<Kernel, "clock" | "committer"> {
  readonly jobs: Jobs;
  readonly catalog: Catalog;
  readonly audit: Audit;
}

/** `action` completes "only its owner and admins may". */
export function checkMayEnter(
  deps: ExecDeps,
  actor: Actor,
  job: StoredJob,
  task: string | undefined,
  action: string,
): void {
  const { name, owner } = job.record;
  if (!actor.isAdmin && actor.user !== owner) {
    throw new MusterError("Forbidden", `job ${name} belongs to ${owner}; only its owner and admins may ${action}`);
  }
  deps.jobs.workloads.of(job).refuseTask?.(job, task);
  checkMayDrive(deps.catalog, actor, job);
}

/** Returns the task's executor, if that can be reached and has the capability. */
export function executorWith(catalog: Catalog, task: LiveTask, capability: keyof typeof MEMBERS): Required<Entrances> {
  const { cluster = "" } = task.record;
  const executor: Entrances | undefined = task.cluster?.executor;
  if (!executor) throw new MusterError("Unavailable", `the task is on ${cluster}, which cannot be reached`);
  if (!executor[MEMBERS[capability]] || !catalog.capabilities(cluster).includes(capability)) {
    throw new MusterError("Unsupported", `${cluster} cannot ${CAPABILITIES[capability]}`);
  }
  return executor as Required<Entrances>;
}

/** Resolves once the event and the audit entry are stored, so that nothing is done in a task unrecorded. */
export async function recordEntry(
  { committer, audit, jobs }: ExecDeps,
  actor: Actor,
  { record, job: liveJob }: LiveTask,
  deed: string,
): Promise<void> {
  if (committer.failure) throw committer.failure;
  const { job, attempt, state } = record;
  const message = `${actor.user} ${deed}`;
  const shown = message.length > RECORDED_CHARACTERS ? `${message.slice(0, RECORDED_CHARACTERS)}…` : message;
  committer.record({ kind: "Task", name: taskName(record), job, attempt, event: "Exec", state, message: shown });
  audit.record(actor, [jobs.workloads.titleOf(liveJob)], `in ${taskName(record)}`);
  await committer.flush();
}

/** Gives an executor's own error a code. `what` begins the message. */
export function failureIn({ record }: LiveTask, what: string, error: unknown): MusterError {
  if (error instanceof MusterError) return error;
  return new MusterError("Unavailable", `${what} in ${taskName(record)} failed: ${messageOf(error)}`);
}
