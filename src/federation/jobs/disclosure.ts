import { MOST_MESSAGE_LENGTH } from "../../model/schemas/joint.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { LinkRecord } from "../../store/federation-records.ts";

/** The reason given to work that a person has rejected. */
export const REJECTED_BY_PERSON = "Refused";

/** The messages of these reasons are advice to this party's admins, so a host is never sent them. */
const APPROVAL_REASONS = ["AwaitingApproval", "ApprovalExpired"];

/**
 * Returns the status message that a host may read about its work. Only the words of a rejection were written for the
 * host.
 */
export function messageFor(
  link: LinkRecord | undefined,
  { reason = "", message }: Partial<Reason>,
  refusal: Reason | undefined,
): string | undefined {
  if (reason === REJECTED_BY_PERSON && refusal?.reason === REJECTED_BY_PERSON) return refusal.message;
  return link?.spec.shareLogs && !APPROVAL_REASONS.includes(reason)
    ? message?.slice(0, MOST_MESSAGE_LENGTH)
    : undefined;
}
