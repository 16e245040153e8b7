// How a host brings the parties to start together.
//
// Holds are taken one party at a time, in the order of the parties' keys, which is the same at every host. So two jobs
// can never each wait for resources that the other holds. When a hold lapses, all release, but the party without one
// stays in its queue and leads the next attempt: nothing lies idle until it is placed. Its hold may be out of order, so
// that one is kept only briefly. Holds in order get a longer lease each time, so busy parties meet in the end.

import { hash } from "node:crypto";
import { formatDuration } from "../../../model/duration.ts";
import type { Order, Report } from "../../../model/schemas/joint.ts";
import { backoffMs } from "../../../runtime/backoff.ts";
import type { HostRecord } from "../../../store/joint-records.ts";
import type { IsDue } from "../../jobs/index.ts";
import type { Parties } from "../../parties/index.ts";
import type { JointJob } from "./joint-job.ts";

/** Stands for the host in a list of parties. No party can have this name. */
export const HERE = "";

const LONGEST_LEASE_MS = 86_400_000;
const SETBACK = { firstMs: 1000, longestMs: 60_000 };
/** The host gives up before the members would, so that its confirmation has time to reach them. */
const CONFIRMATION = { host: 2, member: 3 };
const MOST_CONFIRMATION_LEASES = 32;

type PartyPhase = Pick<Report, "phase" | "cause">;

export function nameOf(parties: Parties | undefined, party: string): string {
  return party === HERE ? (parties?.name ?? "this party") : party;
}

export function orderFor(job: JointJob, party: string): Order {
  const { attempt, step, asked, lapses, runs = 0 } = job.host;
  const firstMs = firstLeaseMs(job);
  const isAsked = asked.some((each) => each.party === party);
  return {
    attempt,
    run: runs + 1,
    step: STEP_IN[job.state] ?? (step === "hold" && !isAsked ? "wait" : step),
    leaseMs: backoffMs({ firstMs, longestMs: Math.max(firstMs, LONGEST_LEASE_MS) }, lapses + 1),
    confirmMs: CONFIRMATION.member * confirmationUnitMs(job),
    retriesSpent: job.record.retriesSpent,
    port: portOf(job, attempt),
  };
}

/** These lie below the ports that a local cluster gives to its own gangs. */
const PORTS = { first: 10_000, count: 10_000 };

/**
 * A rank 0 that is a process shares its machine's ports with other jobs, so each attempt draws a port. Rank 0's party
 * is not asked for one, since another party may have to make its pods before rank 0 has been placed.
 */
function portOf({ id, isArray, definition }: JointJob, attempt: number): number | undefined {
  if (isArray || definition.joint?.groups[0]?.image !== undefined) return undefined;
  return PORTS.first + (hash("sha256", `${id}/${attempt}`, "buffer").readUInt32BE() % PORTS.count);
}

const STEP_IN: Partial<Record<JointJob["state"], Order["step"]>> = {
  Suspended: "suspend",
  Killing: "cancel",
  Failing: "fail",
};

/** The parties that have groups, in the order in which they take their holds. */
export function holdOrder(job: JointJob): string[] {
  const keyOf = (party: string): string => (party === HERE ? job.parties?.key : job.parties?.member(party)?.key) ?? "";
  const all = [...job.host.members.map(({ party }) => party), ...(job.spec.groups.length > 0 ? [HERE] : [])];
  return all.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** A party's phase in this attempt. What it said of an earlier attempt counts for nothing. */
export function phaseOf(job: JointJob, party: string): PartyPhase {
  const { attempt, members } = job.host;
  const last = party === HERE ? job.part : members.find((each) => each.party === party)?.report;
  return last?.attempt === attempt && last.phase !== "clearing"
    ? { phase: last.phase, cause: last.cause }
    : { phase: "waiting" };
}

/** The party whose hold is awaited, if any is. */
export function awaited(job: JointJob): string | undefined {
  const { lead } = job.host;
  const lacks = (party: string): boolean => phaseOf(job, party).phase !== "held";
  return lead !== undefined && lacks(lead) ? lead : holdOrder(job).find(lacks);
}

/** Asks the next party for its hold, or orders the start once all have theirs. */
export function requestHolds(job: JointJob, isDue: IsDue): void {
  const { host, nowMs } = job;
  const next = awaited(job);
  if (next === undefined) {
    const dueAtMs = nowMs + CONFIRMATION.host * confirmationUnitMs(job);
    return job.updateHost({ step: "start", dueAtMs, hasStarted: true, backoff: undefined });
  }
  if (!host.asked.some(({ party }) => party === next)) {
    job.updateHost({ asked: [...host.asked, { party: next }], backoff: undefined });
  }
  const order = holdOrder(job);
  for (const turn of host.asked) {
    if (phaseOf(job, turn.party).phase !== "held") continue;
    const { heldAtMs = nowMs } = turn;
    job.updateIn(turn, { heldAtMs });
    const isInOrder = order.indexOf(turn.party) < order.indexOf(next);
    const limitMs = isInOrder ? orderFor(job, turn.party).leaseMs : firstLeaseMs(job) / 2;
    if (isDue(heldAtMs + limitMs)) return lapse(job, next, isInOrder);
  }
}

/** Confirms the start once every party has started, or backs off if one is late. */
export function confirm(job: JointJob, isDue: IsDue): void {
  const late = holdOrder(job).find((party) => !["started", "done"].includes(phaseOf(job, party).phase));
  if (late === undefined) {
    job.updateHost({ step: "go", lapses: 0, setbacks: 0, lead: undefined, dueAtMs: undefined, sinceMs: undefined });
  } else if (isDue(job.host.dueAtMs ?? 0)) {
    setBack(job, `${nameOf(job.parties, late)} did not start in time`);
  }
}

/** Aborts the attempt everywhere if it is over at some party. Returns whether it did. */
export function abortIfOver(job: JointJob): boolean {
  const { host } = job;
  const over = [...new Set([HERE, ...holdOrder(job)])]
    .map((party) => ({ party, ...phaseOf(job, party) }))
    .filter(({ phase }) => phase === "over");
  const [first] = over;
  if (!first) return false;
  const next = host.step === "hold" ? host.asked.at(-1)?.party : undefined;
  if (first.cause === "Lapsed" && next !== undefined && next !== first.party) {
    lapse(job, next, true);
    return true;
  }
  // A hold that ran out while the order to start was on its way was too short as well.
  if (over.some(({ cause }) => cause === "Lapsed")) job.updateHost({ lapses: host.lapses + 1 });
  // The host's own failure has been counted already, and an attempt spends one retry however many parties fail in it.
  const failed = over.find(({ cause }) => cause === "GangRestart");
  if (failed && failed.party !== HERE) job.update({ retriesSpent: job.record.retriesSpent + 1 });
  const { party, cause } = failed ?? first;
  const name = nameOf(job.parties, party);
  if (failed) setBack(job, `a task failed at ${name}; retry ${job.record.retriesSpent} of ${job.spec.retries}`);
  else setBack(job, `${name} gave it up (${cause})`);
  return true;
}

/** Ends the attempt, unless nobody has been asked for anything in it. */
export function callOff(job: JointJob, why: string): void {
  const { step, asked } = job.host;
  if (step !== "hold" || asked.length > 0 || phaseOf(job, HERE).phase === "over") abort(job, why, {});
}

function lapse(job: JointJob, lead: string, wasInOrder: boolean): void {
  const lapses = job.host.lapses + Number(wasInOrder);
  abort(job, `${nameOf(job.parties, lead)} did not hold room in time`, { lead, lapses, asked: [{ party: lead }] });
}

function setBack(job: JointJob, why: string): void {
  const setbacks = job.host.setbacks + 1;
  const waitMs = backoffMs(SETBACK, Math.max(setbacks, job.record.retriesSpent));
  const backoff = { untilMs: job.nowMs + waitMs, message: `${why}; trying again after ${formatDuration(waitMs)}` };
  abort(job, why, { setbacks, backoff });
}

function abort(job: JointJob, message: string, next: Partial<HostRecord>): void {
  const { attempt, step, runs = 0 } = job.host;
  job.recordEvent("Aborted", { attempt, reason: "AttemptAborted", message });
  const cleared = { asked: [], lead: undefined, dueAtMs: undefined, backoff: undefined };
  job.updateHost({ ...cleared, step: "hold", attempt: attempt + 1, runs: step === "hold" ? runs : runs + 1, ...next });
}

/** The time to confirm grows with each setback, or parties that are slow to start would be retried for ever. */
function confirmationUnitMs(job: JointJob): number {
  const firstMs = firstLeaseMs(job);
  return backoffMs({ firstMs, longestMs: MOST_CONFIRMATION_LEASES * firstMs }, job.host.setbacks + 1);
}

export function firstLeaseMs({ parties }: JointJob): number {
  return parties?.leaseMs ?? 1;
}
