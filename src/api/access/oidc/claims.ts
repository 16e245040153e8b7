import type { Person } from "../../../auth/tokens.ts";
import { valueAt } from "../../../formats/tree.ts";
import { MusterError } from "../../../model/errors.ts";
import { ROLES } from "../../../model/roles.ts";
import type { OidcConfig } from "../../../model/schemas/access-config.ts";
import { groupName, userName } from "../../../model/schemas/people.ts";
import { quote } from "../../../model/wording.ts";

export type Claims = Readonly<Record<string, unknown>>;

/** Reads a claim. A name with dots is a path, such as realm_access.roles, unless a claim has that very name. */
export function claimOf(claims: Claims, name: string): unknown {
  return Object.hasOwn(claims, name) ? claims[name] : valueAt(claims, name.split("."));
}

/** Returns the person that the provider's claims describe, with the highest role that their groups give. */
export function personOf(claims: Claims, config: OidcConfig, homeOwner: string): Person {
  const { userClaim, groupsClaim, roles, defaultRole } = config;
  const refuse = (why: string): MusterError => new MusterError("Forbidden", why);
  const user = claimOf(claims, userClaim);
  if (typeof user !== "string") throw refuse(`the provider sent no claim "${userClaim}"; see userClaim and scopes`);
  if (!userName.safeParse(user).success) throw refuse(`${quote(user)} cannot be a user's name; see userClaim`);
  if (user === homeOwner) throw refuse(`${user} is the name of the server's own user; see userClaim`);
  // Many providers leave email_verified out, and some send it as text.
  if (userClaim === "email" && `${claims.email_verified}` === "false") throw refuse(`${user} has not been verified`);
  const groups = [claimOf(claims, groupsClaim)].flat().flatMap((group) => groupName.safeParse(group).data ?? []);
  const role = ROLES.findLast((each) => roles[each].some((group) => groups.includes(group))) ?? defaultRole;
  if (!role) throw refuse(`${user} is in no group that has a role here`);
  return { user, role, groups: [...new Set(groups)] };
}
