// How the rules of one task relate to another task, wherever the two are placed.
import { meetsAll, type PeerTerm } from "../../model/rules.ts";
import type { Shape } from "../types.ts";

export function selects({ namespaces, labels }: PeerTerm, { identity }: Shape): boolean {
  if (!identity || (namespaces && !namespaces.includes(identity.namespace))) return false;
  return meetsAll(labels, identity.labels);
}

/** Whether `other` is what the task's required affinity asks for. */
export function hasAffinityFor({ rules }: Shape, other: Shape): boolean {
  return rules?.affinity?.every((term) => selects(term, other)) ?? false;
}

function avoids({ rules }: Shape, other: Shape): boolean {
  return rules?.antiAffinity?.some((term) => selects(term, other)) ?? false;
}

export function requiredTerms({ rules }: Shape): PeerTerm[] {
  return [...(rules?.affinity ?? []), ...(rules?.antiAffinity ?? []), ...(rules?.spread ?? [])];
}

/** Whether the task's own rules look at tasks on other nodes. */
export function hasPeerRules({ rules }: Shape): boolean {
  if (!rules) return false;
  return Boolean(
    rules.affinity || rules.antiAffinity || rules.spread || rules.follows || rules.claims?.some(({ limit }) => limit),
  );
}

/** Whether a waiting task may have gained a node, anywhere in the cluster, because `other` came or went. */
export function mayGainFrom(waiting: Shape, other: Shape, move: "came" | "went"): boolean {
  const { spread, claims, follows } = waiting.rules ?? {};
  // `other` may have been the last of the job's tasks, which leaves the next one free to choose.
  if (follows && move === "went") return true;
  // When the last of a group that selects itself goes, the next may start anywhere.
  if (hasAffinityFor(waiting, other) || spread?.some((term) => selects(term, other))) return true;
  if (claims?.some(({ claim }) => other.rules?.claims?.some((theirs) => theirs.claim === claim))) return true;
  return move === "went" && (avoids(waiting, other) || avoids(other, waiting));
}
