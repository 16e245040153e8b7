import { MusterError } from "../model/errors.ts";

/** Who asks. */
export interface Actor {
  readonly user: string;
  readonly groups?: readonly string[];
  readonly isAdmin: boolean;
  /** It is the home's owner, on the server's machine. */
  readonly onOwnMachine: boolean;
  /** How it asks, for the audit trail. Without it, as for an object in a cluster, that place keeps the trail. */
  readonly via?: Via;
}

export interface Via {
  readonly action: string;
  /** The id of the caller's token. */
  readonly token?: string;
  readonly address?: string;
}

/** A queue admits a namespace by `access.namespaces`. No user's name has a ":". */
export function isNamespace({ user }: Pick<Actor, "user">): boolean {
  return user.startsWith("namespace:");
}

/** A party's work is governed by the terms of its link, which an admin has set. */
export function isParty({ user }: Pick<Actor, "user">): boolean {
  return user.startsWith("party:");
}

/** Whose an object's work is, or a host's. It has no powers, and is not on this machine. */
export function plainActor(user: string): Actor {
  return { user, isAdmin: false, onOwnMachine: false };
}

export function partyActor(party: string): Actor {
  return plainActor(`party:${party}`);
}

export function requireAdmin(actor: Actor, deed: string): void {
  if (!actor.isAdmin) throw new MusterError("Forbidden", `only an admin may ${deed}`);
}
