// A member that a rollout has reached is on trial, until it has been ready for long enough.

import { formatDuration } from "../../../model/duration.ts";
import type { IsDue } from "../../jobs/index.ts";
import type { Member } from "./live-swarm.ts";

export function isOnTrial({ record }: Member): boolean {
  return record.rolledAtMs !== undefined;
}

export function isFailing({ record }: Member): boolean {
  return record.failures > 0 && record.lastEnd !== undefined;
}

export function hasPassed(member: Member, isDue: IsDue): boolean {
  const { record, swarm } = member;
  if (!isOnTrial(member) || member.isLeaving || !member.isReady) return false;
  return isDue((record.readySinceMs ?? 0) + swarm.ms("minReadyTime"));
}

/** What the member has done that speaks against its template, as the end of a sentence. */
export function faultOf(member: Member, isDue: IsDue): string | undefined {
  const { record, swarm } = member;
  if (record.failures > 0) return record.lastEnd ? `failed: ${record.lastEnd.message}` : "has failed";
  const timeoutMs = swarm.ms("readyTimeout");
  if (record.rolledAtMs === undefined || member.runsAnotherTemplate || member.isReady) return undefined;
  return isDue(record.rolledAtMs + timeoutMs) ? `was not ready within ${formatDuration(timeoutMs)}` : undefined;
}

/** Gives the member a template, and forgets its failures. */
export function startAfresh(member: Member, template: number, rolledAtMs?: number): void {
  Object.assign(member.record, { template, rolledAtMs, failures: 0, lastEnd: undefined });
  member.swarm.saveMember(member);
}
