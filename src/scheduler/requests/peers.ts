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
    rules.affinity ||
      rules.antiAffinity ||
      rules.spread ||
      rules.follows ||
      rules.near ||
      rules.claims?.some(({ limit, wanted }) => limit ?? wanted) ||
      rules.deviceClaims?.some(({ sharedAs, mayBeRemote }) => sharedAs ?? mayBeRemote),
  );
}

/** Whether the task may have to go to the very node of another task that shares a claim with it. */
export function sharesItsNode({ rules }: Shape): boolean {
  return Boolean(
    rules?.claims?.some(({ limit }) => limit === "oneNode") || rules?.deviceClaims?.some(({ sharedAs }) => sharedAs),
  );
}

/** Whether a waiting task may have gained a node, anywhere in the cluster, because `other` came or went. */
export function mayGainFrom(waiting: Shape, other: Shape, move: "came" | "went"): boolean {
  const { spread, claims, deviceClaims, follows } = waiting.rules ?? {};
  // `other` may have been the last of the job's tasks, which leaves the next one free to choose.
  if (follows && move === "went") return true;
  // When the last of a group that selects itself goes, the next may start anywhere.
  if (hasAffinityFor(waiting, other) || spread?.some((term) => selects(term, other))) return true;
  if (claims?.some(({ claim }) => other.rules?.claims?.some((theirs) => theirs.claim === claim))) return true;
  if (move === "came") return false;
  // A volume or a device that `other` had may be within reach of other nodes too.
  if (claims?.some(({ wanted }) => wanted) && other.rules?.claims?.some(({ wanted }) => wanted)) return true;
  const hadDevices = Boolean(other.devices ?? other.rules?.deviceClaims);
  if (hadDevices && deviceClaims?.some(({ sharedAs, mayBeRemote }) => sharedAs ?? mayBeRemote)) return true;
  return avoids(waiting, other) || avoids(other, waiting);
}
