import type { SignedGrant } from "../../model/schemas/dataset.ts";
import type { Statement } from "../identity.ts";

/** Returns the statement that a grant's owner signs. */
export function statementOf({ id, name, terms }: Omit<SignedGrant, "signature">): Statement {
  return ["grant", id, name, terms.dataset, terms.party, terms.expiresAt, terms.uses];
}

export function stateOf(
  { expiresAt, uses }: SignedGrant["terms"],
  used: number,
  nowMs: number,
): "Valid" | "Expired" | "Spent" {
  if (expiresAt !== undefined && Date.parse(expiresAt) <= nowMs) return "Expired";
  return uses !== undefined && used >= uses ? "Spent" : "Valid";
}
