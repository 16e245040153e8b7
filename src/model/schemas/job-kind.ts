import { z } from "zod";
import { LIMITS } from "../limits.ts";
import * as field from "./fields.ts";

const OBJECT_STATES = ["pending", "running", "suspended", "succeeded", "failed", "stopped"] as const;
export type ObjectState = (typeof OBJECT_STATES)[number];

const MOST_KINDS = 64;

const path = field.patterned(/^([\w-]+|\*)(\.([\w-]+|\*))*$/, 256, "write the names of fields, joined by dots");

export function toPath(written: string): string[] {
  return written.split(".");
}

const role = z
  .strictObject({
    at: path.describe("Where the object describes the role. * stands for each entry of a list or mapping"),
    name: field.dnsLabel().optional().describe("Default: the last step to the role"),
    nameFrom: path.optional().describe("The role's field that has its name"),
    replicas: path.optional().describe("The role's field that says how many pods it has; default: one pod"),
    template: path.default("template").describe("The role's field that has its pod template"),
    startsLater: z.boolean().default(false).describe("Its pods are made only once others run"),
  })
  .refine(({ name, nameFrom }) => name === undefined || nameFrom === undefined, {
    path: ["nameFrom"],
    error: 'cannot be given with "name"; keep one',
  });

/** A kind of job object, as an admin describes it. */
export const describedKind = z.strictObject({
  apiVersion: field.patterned(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?\/[a-z0-9]+$/, 317, "write GROUP/VERSION"),
  kind: field.patterned(/^[A-Z][A-Za-z0-9]*$/, 63, "write it as its objects do, such as FlinkJob"),
  plural: field.dnsLabel(),
  roles: z.array(role).min(1).max(LIMITS.groups),
  roleLabel: field.qualifiedName.optional().describe("The label in which a pod names its role"),
  ownerLabel: field.qualifiedName.optional().describe("The label in which a pod names the object, if others own it"),
  gang: z.boolean().default(true).describe("Whether its pods start together"),
  status: z.strictObject({
    phase: path.optional().describe("Default: the type of a condition that is true"),
    states: z.record(field.text(256), z.enum(OBJECT_STATES)).describe("What each phase means"),
    message: path.optional(),
  }),
  suspend: path.optional().describe("The flag that has its controller take its pods away"),
  minAvailable: path.optional(),
  queue: path.optional(),
  priorityClass: path.optional(),
  ttlSeconds: path.optional(),
});

export type DescribedKind = z.output<typeof describedKind>;

export const describedKinds = z.array(describedKind).max(MOST_KINDS);
