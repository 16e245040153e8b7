import type { Actor } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import type { ExecOptions, Executor } from "../../executors/contract.ts";
import { CAPABILITIES } from "../../model/capabilities.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { SHELL } from "../../model/exec.ts";
import type { ExecQuery } from "../../model/schemas/exec.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayDrive } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import { type Jobs, type LiveTask, refOf, taskName } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { attend, checkAttachable } from "../workloads/batch/index.ts";
import { findRunningTask } from "./exec-target.ts";

const RECORDED_CHARACTERS = 1024;

type Streams = Omit<ExecOptions, "command" | "container">;

/** Runs the command, or else a shell, and returns its exit code. */
export type Exec = (command: readonly string[] | undefined, streams: Streams) => Promise<number>;

export interface ExecDeps extends Pick<Kernel, "clock" | "committer"> {
  readonly jobs: Jobs;
  readonly catalog: Catalog;
  readonly audit: Audit;
}

/** Checks the request, so that a wrong one is refused before the connection is upgraded. */
export async function openExec(deps: ExecDeps, actor: Actor, job: StoredJob, query: ExecQuery): Promise<Exec> {
  const { container, attach } = query;
  const { name, owner } = job.record;
  if (!actor.isAdmin && actor.user !== owner) {
    throw new MusterError("Forbidden", `job ${name} belongs to ${owner}; only its owner and admins may exec into it`);
  }
  deps.jobs.workloads.of(job).refuseTask?.(job, query.task);
  checkMayDrive(deps.catalog, actor, job);
  if (attach) checkAttachable(job);
  const task = await findRunningTask(deps, job, query.task);
  executorOf(deps.catalog, task, container);

  const run = async (command: readonly string[] | undefined, streams: Streams): Promise<number> => {
    await recordUse(deps, actor, task, command, container);
    streams.signal.throwIfAborted();
    const exec = executorOf(deps.catalog, task, container);
    try {
      return await exec(refOf(task.record), { ...streams, command: command ?? SHELL, container });
    } catch (error) {
      streams.signal.throwIfAborted();
      if (error instanceof MusterError) throw error;
      throw new MusterError("Unavailable", `the command in ${taskName(task.record)} failed: ${messageOf(error)}`);
    }
  };
  if (!attach) return run;
  return async (command, streams) => {
    if (command) throw new MusterError("Invalid", "attaching runs the job's own command, and takes no other");
    return attend(task, streams.signal, () => run(task.job.group(task.group).command, streams));
  };
}

/** Resolves once the event and the audit entry are stored, so that no command runs unrecorded. */
async function recordUse(
  { committer, audit, jobs }: ExecDeps,
  actor: Actor,
  { record, job: liveJob }: LiveTask,
  command: readonly string[] | undefined,
  container: string | undefined,
): Promise<void> {
  if (committer.failure) throw committer.failure;
  const words = command?.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
  const message = `${actor.user} ran${container === undefined ? "" : ` in container ${container}`}: ${words ?? "a shell"}`;
  const { job, attempt, state } = record;
  const shown = message.length > RECORDED_CHARACTERS ? `${message.slice(0, RECORDED_CHARACTERS)}…` : message;
  committer.record({ kind: "Task", name: taskName(record), job, attempt, event: "Exec", state, message: shown });
  audit.record(actor, [jobs.workloads.titleOf(liveJob)], `in ${taskName(record)}`);
  await committer.flush();
}

function executorOf(catalog: Catalog, task: LiveTask, container?: string): NonNullable<Executor["exec"]> {
  const { cluster = "" } = task.record;
  const executor = task.cluster?.executor;
  if (!executor) throw new MusterError("Unavailable", `the task is on ${cluster}, which cannot be reached`);
  const capabilities = catalog.capabilities(cluster);
  if (!executor.exec || !capabilities.includes("exec")) {
    throw new MusterError("Unsupported", `${cluster} cannot ${CAPABILITIES.exec}`);
  }
  if (container !== undefined && !capabilities.includes("images")) {
    throw new MusterError("Unsupported", `tasks on ${cluster} have no containers`);
  }
  return executor.exec.bind(executor);
}
