import type { Actor } from "../../auth/actor.ts";
import type { ExecOptions, Executor } from "../../executors/contract.ts";
import { MusterError } from "../../model/errors.ts";
import { SHELL } from "../../model/exec.ts";
import type { ExecQuery } from "../../model/schemas/exec.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";
import { type LiveTask, refOf } from "../jobs/index.ts";
import { attend, checkAttachable } from "../workloads/batch/index.ts";
import { checkMayEnter, type ExecDeps, executorWith, failureIn, recordEntry } from "./exec-entry.ts";
import { findRunningTask } from "./exec-target.ts";

type Streams = Omit<ExecOptions, "command" | "container">;

/** Runs the command, or else a shell, and returns its exit code. */
export type Exec = (command: readonly string[] | undefined, streams: Streams) => Promise<number>;

/** Checks the request, so that a wrong one is refused before the connection is upgraded. */
export async function openExec(deps: ExecDeps, actor: Actor, job: StoredJob, query: ExecQuery): Promise<Exec> {
  const { container, attach } = query;
  checkMayEnter(deps, actor, job, query.task, "exec into it");
  if (attach) checkAttachable(job);
  const task = await findRunningTask(deps, job, query.task);
  executorOf(deps.catalog, task, container);

  const run = async (command: readonly string[] | undefined, streams: Streams): Promise<number> => {
    const words = command?.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
    const where = container === undefined ? "" : ` in container ${container}`;
    await recordEntry(deps, actor, task, `ran${where}: ${words ?? "a shell"}`);
    streams.signal.throwIfAborted();
    const executor = executorOf(deps.catalog, task, container);
    try {
      return await executor.exec(refOf(task.record), { ...streams, command: command ?? SHELL, container });
    } catch (error) {
      streams.signal.throwIfAborted();
      throw failureIn(task, "the command", error);
    }
  };
  if (!attach) return run;
  return async (command, streams) => {
    if (command) throw new MusterError("Invalid", "attaching runs the job's own command, and takes no other");
    return attend(task, streams.signal, () => run(task.job.group(task.group).command, streams));
  };
}

function executorOf(catalog: Catalog, task: LiveTask, container?: string): Required<Pick<Executor, "exec">> {
  const { cluster = "" } = task.record;
  const executor = executorWith(catalog, task, "exec");
  if (container === undefined || catalog.capabilities(cluster).includes("images")) return executor;
  throw new MusterError("Unsupported", `tasks on ${cluster} have no containers`);
}
