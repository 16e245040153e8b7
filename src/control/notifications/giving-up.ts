import { NOTIFICATIONS, type NotificationRecord } from "../../store/notifications.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

export interface GivingUpDeps extends Pick<Kernel, "clock" | "log" | "committer" | "history"> {
  readonly jobs: Jobs;
}

/** Deletes messages that will never be delivered, and says so in the log and on each job that still exists. */
export async function recordGivingUp(
  { log, committer, history, jobs }: GivingUpDeps,
  channel: string,
  messages: readonly NotificationRecord[],
  why: string,
): Promise<void> {
  log.error({ channel, messages: messages.length, cause: why }, "gave up notifications");
  const ids = [...new Set(messages.map(({ news }) => news.job.id))];
  // A database that cannot be read costs only the events of ended jobs. The log and the metric still tell.
  const stored = new Map((await history.jobsById(ids, "outline").catch(() => [])).map((job) => [job.record.id, job]));
  for (const { id, news } of messages) {
    committer.changes.collections.set(NOTIFICATIONS, id, undefined);
    const job = jobs.get(news.job.id) ?? stored.get(news.job.id);
    if (!job || jobs.erasing.has(news.job.id)) continue;
    const { name, attempt, state } = job.record;
    const message = `channel ${channel} was not told of ${news.type}: ${why}`;
    const status = { state, reason: "Undelivered", message };
    committer.record({ kind: "Job", name, job: news.job.id, attempt, event: "NotificationLost", ...status });
  }
  committer.wake();
}
