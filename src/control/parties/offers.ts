// The checks on work that is shared with other parties, and what they may be told about it.

import { MusterError } from "../../model/errors.ts";
import { reasonCode } from "../../model/schemas/joint.ts";
import { quote, suggest } from "../../model/wording.ts";
import type { Parties } from "./port.ts";

/** An offer may take half of the largest message. */
const MOST_OFFER_BYTES = 512 * 1024;

export function requireMember(parties: Parties | undefined, party: string): void {
  if (parties?.member(party)) return;
  const hint = suggest(party, parties?.members() ?? []) || `; to invite it, run "muster link invite ${party}"`;
  throw new MusterError("UnknownParty", `no party ${quote(party)} has joined this one${hint}`);
}

export function checkOfferSize(party: string, offer: object): void {
  if (Buffer.byteLength(JSON.stringify(offer)) <= MOST_OFFER_BYTES) return;
  throw new MusterError("TooLarge", `what ${party} is to run may be at most ${MOST_OFFER_BYTES >> 10} KiB`);
}

/** Replaces a reason that is not a plain word, since clusters choose some reasons, and those might say too much. */
export function asCode(reason: string | undefined): string | undefined {
  return reason === undefined || reasonCode.safeParse(reason).success ? reason : "Other";
}
