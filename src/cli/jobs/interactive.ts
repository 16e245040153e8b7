import type { MusterClient } from "../../client/client.ts";
import { MusterError } from "../../model/errors.ts";
import { isEndingState } from "../../model/lifecycles/job.ts";
import type { Job } from "../../model/schemas/job.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { connect, isOutage, retryOnOutage } from "../connection/session.ts";
import { EXIT } from "../exit.ts";
import { note } from "../output/terminal.ts";
import { type JoinOptions, joinCommand } from "./join-command.ts";
import { awaitEnd, reportFailures, titleOf } from "./outcome.ts";
import { withProgress } from "./progress.ts";

const POLL = { firstMs: 20, longestMs: 500 };

/** Shows why an interactive job waits, joins its command, and answers with the exit code once the job has ended. */
export async function attachWhenStarted(client: MusterClient, job: Job, options: JoinOptions): Promise<number> {
  const { id } = job.metadata;
  if (!job.spec.interactive) throw new MusterError("Conflict", `job ${titleOf(job)} is not interactive`);
  let exitCode: number | undefined;
  if (await withProgress(client, id, awaitStart(client, job))) {
    // The wait may have been long, and the server may be on another port by now.
    const { client: current } = await connect();
    exitCode = await joinCommand(current, id, { ...options, attach: true }).catch(async (error: unknown) => {
      // If the job is ending, as at its time limit, its own status explains the failure better.
      const latest = await current.get("jobs", id).catch(() => undefined);
      if (latest && isEnding(latest)) return undefined;
      // A server that has restarted would keep the job's allocation a while longer, in case it has yet to be attached.
      if (latest && isOutage(error)) await current.cancel(id).catch(() => undefined);
      throw error;
    });
  }
  const [ended = job] = await awaitEnd(client, [job]);
  // A shell exits with the code of its last command, so that is not reported as a failure.
  if (ended.status.reason !== "TaskFailed" || ended.status.exitCode !== exitCode) reportFailures([ended]);
  return exitCode || (ended.status.state === "Completed" ? EXIT.ok : EXIT.failed);
}

/** Waits until the job's task has started. Returns false if the job ends instead. */
async function awaitStart(client: MusterClient, { metadata: { id, name } }: Job): Promise<boolean> {
  let told: string | undefined;
  for (let polls = 1; ; polls++) {
    const job = await retryOnOutage(() => client.get("jobs", id));
    if (isEnding(job)) return false;
    if (job.status.state === "Running") {
      const { items } = await retryOnOutage(() => client.list("tasks", { job: id, state: "Bound" }));
      const { startedAt, reason, message } = items[0]?.status ?? {};
      if (startedAt !== undefined) return true;
      if (reason !== undefined && reason !== told) note(`${name} is starting: ${reason}: ${message}`, "yellow");
      told = reason;
    }
    await sleep(systemClock, backoffMs(POLL, polls));
  }
}

function isEnding({ status: { state } }: Job): boolean {
  return isEndingState(state);
}
