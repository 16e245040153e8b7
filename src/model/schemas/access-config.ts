import { z } from "zod";
import { positiveDuration } from "./fields.ts";
import { groupName, role } from "./people.ts";

const SAFE_ISSUER = /^(https:\/\/|http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$))/;
const groups = z.array(groupName).default([]);

export const oidcConfig = z
  .strictObject({
    issuer: z
      .string()
      .refine((text) => URL.canParse(text) && SAFE_ISSUER.test(text), "must be an https URL, or http on loopback"),
    clientId: z.string().min(1),
    clientSecretFile: z.string().min(1).optional().describe("Default: none, for a public client"),
    scopes: z.array(z.string().regex(/^[!-~]+$/, "must be one word")).default(["email", "profile"]),
    userClaim: z.string().min(1).default("email"),
    groupsClaim: z.string().min(1).default("groups"),
    roles: z.strictObject({ admin: groups, user: groups, viewer: groups }).prefault({}).describe("Their groups"),
    defaultRole: role.exclude(["admin"]).optional().describe("Of those in none of the groups; default: refused"),
    ttl: positiveDuration.prefault("12h").describe("How long a sign-in lasts"),
  })
  .refine(
    ({ roles, defaultRole }) => defaultRole !== undefined || Object.values(roles).flat().length > 0,
    'would let nobody in; give "roles" or "defaultRole"',
  );
export type OidcConfig = z.output<typeof oidcConfig>;

export const rateLimitsConfig = z.strictObject({
  requestsPerSecond: z.number().min(0).default(100).describe("For each user; 0 is no limit"),
  burst: z.int().min(1).default(1000).describe("How many requests a user may make at once"),
  failedSignInsPerMinute: z.int().min(0).default(30).describe("For each address; 0 is no limit"),
});
export type RateLimitsConfig = z.output<typeof rateLimitsConfig>;

export const trustedProxy = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], {
  error: "must be an IP address, or a range such as 10.0.0.0/8",
});
