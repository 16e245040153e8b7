// Which members have a share of the items, and what each share is.

import { backoffMs } from "../../../../runtime/backoff.ts";
import type { IsDue } from "../../../jobs/index.ts";
import type { LiveSwarm, Member } from "../live-swarm.ts";
import { RESTART } from "../member-tasks.ts";
import { spread } from "./spread.ts";

/** How long a newly ready member waits for others that are starting, so that items move once and not for each. */
const GATHERING_MS = 3000;

export function updateShares(swarm: LiveSwarm, isDue: IsDue): void {
  const { members } = swarm;
  const isAnyReady = members.some((member) => member.isWanted && member.isReady);
  for (const member of members) {
    if (member.record.hasShare && !keepsShare(member, isAnyReady, isDue)) setShare(member, false);
  }
  const others = swarm.wanted.filter(({ record, isLeaving }) => !record.hasShare && !isLeaving);
  for (const member of isAnyReady ? newcomers(others, isDue) : others.filter(isAsGoodAsReady)) setShare(member, true);
  if (swarm.isSpread) return;

  const sharing = members.filter(({ record }) => record.hasShare);
  const lastItems = (member: Member): readonly string[] => {
    if (member.items.length > 0) return member.items;
    return member.assigned.items.filter((item) => (swarm.holders.get(item) ?? member) === member);
  };
  const shares = spread(swarm.items.items, sharing.map(lastItems));
  for (const member of members) member.share = [];
  for (const [at, member] of sharing.entries()) member.share = shares[at] ?? [];
  swarm.isSpread = true;
}

function keepsShare(member: Member, isAnyReady: boolean, isDue: IsDue): boolean {
  const { record, swarm } = member;
  if (!member.isWanted) return false;
  if (member.isLive) return member.isReady && !member.isLeaving;
  // Taking a share away restarts all the others, which is not worth it for a member that will be back in a moment.
  const graceMs = member.isStopping ? swarm.job.gracePeriodMs : 0;
  const untilMs = member.isReady
    ? undefined
    : (record.shareUntilMs ?? swarm.job.nowMs + graceMs + swarm.ms("readyTimeout"));
  if (untilMs !== record.shareUntilMs) swarm.saveMember(member);
  record.shareUntilMs = untilMs;
  if (untilMs === undefined || !isAnyReady) return true;
  const isHopeless = record.lastEnd && (record.failures > 1 || record.lastEnd.reason === "Preempted");
  return !isHopeless && !isDue(untilMs);
}

function newcomers(others: readonly Member[], isDue: IsDue): Member[] {
  // A member that keeps failing must stay ready for a while first.
  const sinceMs = ({ record: { readySinceMs = 0, failures } }: Member): number =>
    readySinceMs + (failures > 1 ? Math.min(backoffMs(RESTART, failures), 30_000) : 0);
  const ready = others.filter((member) => member.isReady && isDue(sinceMs(member)));
  const areOthersStarting = others.some(
    ({ isReady, task, record }) => !isReady && task?.allocation && record.failures === 0,
  );
  return !areOthersStarting || ready.some((member) => isDue(sinceMs(member) + GATHERING_MS)) ? ready : [];
}

/** With no probe to pass and nobody else to serve the items, starting a member without them only costs a restart. */
function isAsGoodAsReady({ isLive, template, task }: Member): boolean {
  return !isLive && !template.ready && task?.state === "Allocated";
}

function setShare(member: Member, hasShare: boolean): void {
  Object.assign(member.record, { hasShare, shareUntilMs: undefined });
  member.swarm.saveMember(member);
  member.swarm.isSpread = false;
}
