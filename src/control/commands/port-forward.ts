import type { Actor } from "../../auth/actor.ts";
import type { PortOptions } from "../../executors/contract.ts";
import type { PortQuery } from "../../model/schemas/exec.ts";
import type { StoredJob } from "../../store/records.ts";
import { type LiveTask, refOf } from "../jobs/index.ts";
import { checkMayEnter, type ExecDeps, executorWith, failureIn, recordEntry } from "./exec-entry.ts";
import { findRunningTask } from "./exec-target.ts";

/** A browser opens connections by the hundred, so those of one user to one port share a record for this long. */
const RECORD_EVERY_MS = 10 * 60_000;

/** Carries one connection, and resolves when the task has closed it. */
export type PortForward = (streams: Omit<PortOptions, "port">) => Promise<void>;

const recordedAtMs = new WeakMap<LiveTask, Map<string, number>>();

/** Checks the request, so that a wrong one is refused before the connection is upgraded. */
export async function openPortForward(
  deps: ExecDeps,
  actor: Actor,
  job: StoredJob,
  query: PortQuery,
): Promise<PortForward> {
  const { port } = query;
  checkMayEnter(deps, actor, job, query.task, "forward its ports");
  const task = await findRunningTask(deps, job, query.task);
  executorWith(deps.catalog, task, "portForward");
  const recorded = recordedAtMs.get(task) ?? new Map<string, number>();
  recordedAtMs.set(task, recorded);
  const [key, nowMs] = [`${port} ${actor.user}`, deps.clock.now()];
  if (nowMs - (recorded.get(key) ?? Number.NEGATIVE_INFINITY) >= RECORD_EVERY_MS) {
    await recordEntry(deps, actor, task, `connected to port ${port}`);
    recorded.set(key, nowMs);
  }
  return async (streams) => {
    try {
      await executorWith(deps.catalog, task, "portForward").forwardPort(refOf(task.record), { ...streams, port });
    } catch (error) {
      streams.signal.throwIfAborted();
      throw failureIn(task, `the connection to port ${port}`, error);
    }
  };
}
