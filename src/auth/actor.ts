import { MusterError } from "../model/errors.ts";

/** Who makes a request. */
export interface Actor {
  readonly user: string;
  readonly groups?: readonly string[];
  readonly isAdmin: boolean;
  /** The actor is the home's owner, on the server's machine. */
  readonly onOwnMachine: boolean;
  /** How the request came, for the audit trail. An object in a cluster has none, since the cluster keeps that trail. */
  readonly via?: Via;
}

export interface Via {
  readonly action: string;
  /** The id of the caller's token. */
  readonly token?: string;
  readonly address?: string;
}

/** Whether the actor is a namespace, which queues admit by `access.namespaces`. No user's name has a ":". */
export function isNamespace({ user }: Pick<Actor, "user">): boolean {
  return user.startsWith("namespace:");
}

/** Whether the actor is another party, whose work is governed by the terms that an admin has set in its Link. */
export function isParty({ user }: Pick<Actor, "user">): boolean {
  return user.startsWith("party:");
}

/** The actor for the work of an object or a host. It has no powers, and is not on this machine. */
export function plainActor(user: string): Actor {
  return { user, isAdmin: false, onOwnMachine: false };
}

export function partyActor(party: string): Actor {
  return plainActor(`party:${party}`);
}

export function requireAdmin(actor: Actor, action: string): void {
  if (!actor.isAdmin) throw new MusterError("Forbidden", `only an admin may ${action}`);
}
