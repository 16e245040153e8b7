import { formatDuration } from "../../model/duration.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { World } from "../world.ts";
import type { LiveJob } from "./live-job.ts";

const SETBACK = { firstMs: 1000, longestMs: 60_000 };

/** A cluster would not take the job's tasks. It asks for no room for a while, and then tries other clusters first. */
export function backOff(world: World, { record }: LiveJob, cause: string): Reason {
  const waitMs = backoffMs(SETBACK, ++record.setbacks);
  record.notBeforeMs = world.clock.now() + waitMs;
  record.refusedBy = [...(record.refusedBy ?? []).filter((name) => name !== record.cluster), record.cluster ?? ""];
  return {
    reason: "ClusterRefused",
    message: `${record.cluster}: ${cause}; trying again after ${formatDuration(waitMs)}`,
  };
}
