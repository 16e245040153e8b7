// What tasks are to each other, wherever they are.
import { meetsAll, type PeerTerm } from "../../model/rules.ts";
import type { Shape } from "../types.ts";

export function selects({ namespaces, labels }: PeerTerm, { identity }: Shape): boolean {
  if (!identity || (namespaces && !namespaces.includes(identity.namespace))) return false;
  return meetsAll(labels, identity.labels);
}

/** Whether `other` is what the task's required affinity asks for. */
export function isDrawnTo({ rules }: Shape, other: Shape): boolean {
  return rules?.affinity?.every((term) => selects(term, other)) ?? false;
}

function repels({ rules }: Shape, other: Shape): boolean {
  return rules?.antiAffinity?.some((term) => selects(term, other)) ?? false;
}

export function requiredTerms({ rules }: Shape): PeerTerm[] {
  return [...(rules?.affinity ?? []), ...(rules?.antiAffinity ?? []), ...(rules?.spread ?? [])];
}

/** Whether the task's own rules look at tasks on other nodes. */
export function isSocial({ rules }: Shape): boolean {
  if (!rules) return false;
  return Boolean(
    rules.affinity || rules.antiAffinity || rules.spread || rules.follows || rules.claims?.some(({ limit }) => limit),
  );
}

/** Whether a waiting task may have gained a node, anywhere in the cluster, by the coming or going of `other`. */
export function mayGainFrom(waiting: Shape, other: Shape, move: "came" | "went"): boolean {
  const { spread, claims, follows } = waiting.rules ?? {};
  // It may have been the last of the job's tasks, which leaves the next one free to choose.
  if (follows && move === "went") return true;
  // When the last of a group that selects itself goes, the next may start anywhere.
  if (isDrawnTo(waiting, other) || spread?.some((term) => selects(term, other))) return true;
  if (claims?.some(({ claim }) => other.rules?.claims?.some((theirs) => theirs.claim === claim))) return true;
  return move === "went" && (repels(waiting, other) || repels(other, waiting));
}
