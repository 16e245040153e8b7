import { MOST_MESSAGE_LENGTH } from "../../model/schemas/joint.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { LinkRecord } from "../../store/federation-records.ts";

/** The reason of work that a person has rejected. */
export const BY_HAND = "Refused";

/** Their messages are advice to the people here. */
const OF_APPROVAL = ["AwaitingApproval", "ApprovalExpired"];

/** What a host may read of why its work stands as it does. Only the words of a rejection were written for it. */
export function messageFor(
  link: LinkRecord | undefined,
  { reason = "", message }: Partial<Reason>,
  refusal: Reason | undefined,
): string | undefined {
  if (reason === BY_HAND && refusal?.reason === BY_HAND) return refusal.message;
  return link?.spec.shareLogs && !OF_APPROVAL.includes(reason) ? message?.slice(0, MOST_MESSAGE_LENGTH) : undefined;
}
