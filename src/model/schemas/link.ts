import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";
import { group, specFields } from "./job-spec.ts";
import { pageQuery, queryText } from "./page-query.ts";
import { LINK_STATES, partyName } from "./party.ts";

const MOST_WORKERS = 64;

const rule = z.strictObject({
  image: field
    .patterned(/^\S+@sha256:[0-9a-f]{64}$/, 1024, "a tag can be moved, so pin a digest: NAME@sha256:DIGEST")
    .optional()
    .describe("Absent: groups that have no image, which need allowLocal"),
  command: z.array(field.argument).min(1).describe("The program and all of its arguments"),
  workingDir: field.text(4096).optional(),
  env: z
    .array(field.variableName)
    .optional()
    .describe("The variables that may be set. Default: any but those that are known to load code or to widen access"),
  max: field.resources.describe("For all tasks together. Only cpu and memory may be asked for without being named"),
});

const spec = z.strictObject({
  queue: field.queueName.default("default").describe("Where that party's work runs"),
  workers: z.int().min(1).max(MOST_WORKERS).default(4).describe("How many objects are sent at once"),
  autoApprove: z.array(rule).max(256).optional().describe("Default: all work is approved by hand"),
  approvalTtl: field.positiveDuration.prefault("24h").describe("How long an approval by hand lets work start"),
  maxHold: field.positiveDuration
    .prefault("1h")
    .describe("The longest that room is held while other parties are awaited"),
  allowLocal: z.boolean().default(false).describe("Lets that party's work run as processes of the server's user"),
  shareLogs: z.boolean().default(false).describe("Lets that party read the logs and messages of its work"),
});

export type LinkSpec = z.output<typeof spec>;
export type ApprovalRule = z.output<typeof rule>;

export const DEFAULT_TERMS: LinkSpec = spec.parse({});

export const linkManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Link").default("Link"),
  metadata: z.strictObject({ name: partyName, labels: field.labels.optional(), createdAt: field.setByServer }),
  spec: spec.prefault({}),
  status: field.setByServer,
});

export type LinkManifest = z.input<typeof linkManifest>;
export type ValidLink = z.output<typeof linkManifest>;

export const link = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Link"),
  metadata: field.storedMetadata,
  spec,
  status: z.object({
    state: z.enum(LINK_STATES),
    ...field.statusText,
    roles: z.array(z.enum(["host", "member"])).describe("What that party is to this one. It can be both"),
    fingerprint: z.string().optional().describe("Of that party's key; absent until it has joined"),
    url: z.string().optional().describe("Of a host"),
    invitationExpiresAt: field.timestamp.optional(),
  }),
});

export type Link = z.output<typeof link>;

export const party = z.object({
  name: z.string().optional().describe("Absent until `serve --party` or `link join` has given it one"),
  fingerprint: z.string().describe("Of its key"),
});
export type Party = z.output<typeof party>;

export const inviteRequest = z.strictObject({
  ttl: field.positiveDuration.prefault("24h"),
  url: z.string().max(2048).optional().describe("Where that party reaches this server. Default: `advertise`"),
});
export type InviteRequest = z.input<typeof inviteRequest>;

export const invitation = z.object({
  party: z.string(),
  invitation: z.string().describe("A secret, for `link join`. It is never shown again"),
  url: z.string(),
  expiresAt: field.timestamp,
});
export type Invitation = z.output<typeof invitation>;

export const joinRequest = z.strictObject({
  invitation: z.string().max(8192),
  queue: field.queueName.optional(),
  allowLocal: z.boolean().optional(),
  shareLogs: z.boolean().optional(),
});
export type JoinRequest = z.output<typeof joinRequest>;

export const APPROVAL_STATES = ["Pending", "Approved", "Expired", "Rejected"] as const;

export const approvalQuery = pageQuery.extend({
  state: queryText().optional().describe("States, or waiting for Pending and Expired, joined by commas"),
  decided: z
    .stringbool()
    .optional()
    .describe("Only what has been decided, latest first, and also approved work that has since started or gone"),
});
export type ApprovalQuery = z.output<typeof approvalQuery>;

/** Work that a host asks to run here. */
export const approval = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Approval"),
  metadata: z.object({
    name: z.string(),
    id: z.string().describe("For `approve` and `reject`. Changed work gets a new one"),
    of: z.enum(["Job", "Swarm"]),
    party: z.string().describe("The host"),
    createdAt: field.timestamp,
  }),
  spec: specFields
    .extend({
      groups: z.array(group.extend({ ready: z.unknown().optional(), ports: z.unknown().optional() })),
      readyTimeout: z.string().optional(),
      minReadyTime: z.string().optional(),
    })
    .describe("All that would run. A swarm's members are shown as one group"),
  status: z.object({
    state: z.enum(APPROVAL_STATES),
    message: z.string().optional(),
    decidedBy: z.string().optional().describe("Absent unless a person decided"),
    decidedAt: field.timestamp.optional(),
    swarm: z.string().optional().describe("The name of the copy, while this version of a swarm runs here"),
    actions: z.array(z.enum(["approve", "reject"])).describe("Those that would change something now"),
    runsLocally: z.boolean().describe("As processes of the server's user"),
    expiresAt: field.timestamp.optional(),
  }),
});
export type Approval = z.output<typeof approval>;

export const rejectRequest = z.strictObject({
  reason: field.text(LIMITS.reasonLength).optional().describe("The host is told"),
});
