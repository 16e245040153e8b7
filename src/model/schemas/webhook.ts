import { z } from "zod";
import { dnsLabel, objectName } from "./fields.ts";

export const webhookConfig = z.strictObject({
  listen: z.string().describe("HOST:PORT"),
  certFile: z.string().min(1).describe("Read again when it changes"),
  keyFile: z.string().min(1),
  namespaces: z
    .array(z.union([z.literal("*"), dnsLabel()]))
    .default([])
    .describe('All of their pods go to Muster; "*" is every namespace'),
  exceptNamespaces: z.array(dnsLabel()).default([]).describe("Nothing in them is touched"),
  schedulerName: objectName.optional().describe("Default: the first of schedulerNames, or muster"),
});
