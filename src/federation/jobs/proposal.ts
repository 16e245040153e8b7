import type { Approval } from "../../model/schemas/link.ts";
import { toTime } from "../../model/time.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { LinkRecord, ProposedWork } from "../../store/federation-records.ts";
import type { PartRecord } from "../../store/joint-records.ts";
import { rulesAdmit } from "./rules.ts";

export type Decision = Pick<PartRecord, "approval" | "refusal">;

/** Work that a host wants to run here now. */
export interface Proposal extends Decision {
  readonly work: ProposedWork;
  /** Whether no auto-approval rule may admit the work. */
  readonly needsPerson?: boolean;
  /** Whether the work runs here already. An approval is needed only to start. */
  readonly isRunning?: boolean;
  /** The name of the swarm that runs it. */
  readonly copy?: string;
  decide(decision: Decision, why: Reason): void;
}

type Standing = Pick<Approval["status"], "state" | "message" | "expiresAt" | "decidedBy">;

/** Says where a proposal stands under the link's current terms. A rule's approval lasts as long as the rule. */
export function standingOf(link: LinkRecord | undefined, proposal: Proposal, nowMs: number): Standing {
  const { approval, refusal, work, needsPerson, isRunning, copy } = proposal;
  if (refusal) return { state: "Rejected", message: refusal.message };
  if (isRunning) return { state: "Approved", message: copy && `it runs here as ${copy}` };
  if (!needsPerson && rulesAdmit(link?.spec.autoApprove ?? [], work.spec.groups))
    return { state: "Approved", message: "by a rule" };
  if (!approval) return { state: "Pending" };
  const state = approval.expiresAtMs > nowMs ? "Approved" : "Expired";
  return { state, decidedBy: approval.by, expiresAt: toTime(approval.expiresAtMs) };
}

export function whyUnapproved(link: LinkRecord | undefined, proposal: Proposal, nowMs: number): Reason | undefined {
  const { state } = standingOf(link, proposal, nowMs);
  const { id, host } = proposal.work;
  const advice = `an admin can see it with "muster describe approval ${id}", and then approve or reject it`;
  if (state === "Pending") return { reason: "AwaitingApproval", message: `${host} asks to run it here; ${advice}` };
  return state === "Expired"
    ? { reason: "ApprovalExpired", message: `its approval has expired; ${advice}` }
    : undefined;
}
