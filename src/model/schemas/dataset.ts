import { z } from "zod";
import * as field from "./fields.ts";
import { datasetName, partyName } from "./party.ts";

const word = z.string().min(1).max(128);

/** All of a dataset that another party sees. */
export const datasetDescription = z.strictObject({
  type: word.optional().describe("Such as table or images"),
  columns: z
    .array(z.strictObject({ name: word, type: word.optional() }))
    .max(1000)
    .optional(),
});

const location = field
  .text(4096)
  .refine((text) => text !== "", "must not be empty")
  .describe("Given to tasks that run here, and never to another party");

const datasetSpec = datasetDescription.extend({ location });

export const datasetManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Dataset").default("Dataset"),
  metadata: z.strictObject({ name: datasetName, labels: field.labels.optional(), createdAt: field.setByServer }),
  spec: datasetSpec,
  status: field.setByServer,
});

const owner = z.string().optional().describe("The party that owns it, if that is another");

export const dataset = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Dataset"),
  metadata: field.storedMetadata.extend({ owner }),
  spec: datasetDescription.extend({ location: z.string().optional() }),
  status: z.object({ grants: z.array(z.string()).describe("The names of those for it") }),
});

const grantSpec = z.strictObject({
  dataset: datasetName,
  party: partyName.describe("The host whose jobs may name it"),
  expiresAt: z
    .string()
    // YAML and many programs write a space in place of the T.
    .transform((text) => text.replace(" ", "T"))
    .pipe(z.iso.datetime({ offset: true, error: "must be a time with its zone, such as 2027-06-01T00:00:00Z" }))
    .optional()
    .describe("On the owner's clock. Default: never"),
  uses: z.int32().min(1).optional().describe("How many jobs may start with it. Default: any number"),
});

export const grantManifest = z.strictObject({
  apiVersion: field.apiVersion,
  kind: z.literal("Grant").default("Grant"),
  metadata: z.strictObject({ name: field.name, labels: field.labels.optional(), createdAt: field.setByServer }),
  spec: grantSpec,
  status: field.setByServer,
});

/** A grant as its owner signed it. */
export const signedGrant = z.strictObject({
  id: z.string().regex(/^[\w-]{1,64}$/),
  name: field.name,
  terms: grantSpec,
  signature: z.base64url().max(128),
});

export const grant = z.object({
  apiVersion: z.literal(field.API_VERSION),
  kind: z.literal("Grant"),
  metadata: field.storedMetadata.extend({ owner }),
  spec: grantSpec,
  status: z.object({
    state: z.enum(["Valid", "Expired", "Spent", "Revoked"]),
    used: z.int(),
    reserved: z.int().optional().describe("By jobs that hold room. Only the owner knows"),
    signature: z.string().describe("Ed25519, by the owner's key"),
    revokedAt: field.timestamp.optional().describe("For another party's grant, when this one heard of it"),
    revokedBy: z.string().optional().describe("Only the owner knows"),
    message: z.string().optional().describe("Why it was revoked. Only the owner knows"),
    actions: z.array(z.literal("revoke")).describe("What the caller can do to it now"),
  }),
});

export type DatasetDescription = z.output<typeof datasetDescription>;
export type DatasetManifest = z.input<typeof datasetManifest>;
export type ValidDataset = z.output<typeof datasetManifest>;
export type Dataset = z.output<typeof dataset>;
export type GrantManifest = z.input<typeof grantManifest>;
export type ValidGrant = z.output<typeof grantManifest>;
export type SignedGrant = z.output<typeof signedGrant>;
export type Grant = z.output<typeof grant>;
