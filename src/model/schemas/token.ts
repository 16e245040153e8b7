import { z } from "zod";
import * as field from "./fields.ts";
import { pageQuery, queryText } from "./page-query.ts";
import { groupName, role, userName } from "./people.ts";

export const tokenRequest = z.strictObject({
  user: userName.optional().describe("Default: the caller. Only an admin may name another"),
  role: role.optional().describe("Default: user, or viewer if the caller is one"),
  groups: z.array(groupName).max(1000).optional().describe("Default: the caller's, if the token is the caller's own"),
  ttl: field.positiveDuration.optional().describe("Default: 30d, or until the caller's own token expires"),
  description: field.text(256).optional(),
});
export type TokenRequest = z.output<typeof tokenRequest>;

export const token = z.object({
  id: z.string().describe("Names it in lists and in the audit trail. It is no secret"),
  user: z.string(),
  role,
  groups: z.array(z.string()),
  description: z.string().optional(),
  parent: z.string().optional().describe("The id of the token that made it, with which it ends"),
  createdBy: z.string(),
  createdAt: field.timestamp,
  expiresAt: field.timestamp,
});
export type Token = z.output<typeof token>;

export const newToken = token.extend({ secret: z.string().describe("The bearer token. It is shown only this once") });
export type NewToken = z.output<typeof newToken>;

export const tokenQuery = pageQuery.extend({ user: queryText().optional() });
export type TokenQuery = z.output<typeof tokenQuery>;
