import { z } from "zod";
import { parseQuantity, UNIT } from "../quantity.ts";
import { size } from "./fields.ts";

const s3 = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: "must be the bucket's URL, such as https://BUCKET.s3.REGION.amazonaws.com" })
    .describe("The bucket's URL. The keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
  region: z.string().min(1).optional().describe("Default: the one in an AWS URL, else us-east-1"),
});
export type S3Config = z.output<typeof s3>;

export const blobStoreConfig = z
  .strictObject({
    folder: z.string().min(1).optional().describe("Default: blobs, in the home"),
    s3: s3.optional(),
    ephemeral: z.boolean().optional().describe("The folder does not last, so jobs with files or outputs are refused"),
  })
  .refine(({ folder, s3 }) => folder === undefined || s3 === undefined, 'has both "folder" and "s3"; keep one');
export type BlobStoreConfig = z.output<typeof blobStoreConfig>;

export const fileLimitsConfig = z.strictObject({
  snapshot: size.prefault("2Gi").describe("The most that one snapshot holds"),
  outputs: size.prefault("200Gi").describe("The most that is saved of one task's outputs"),
  user: size.prefault("1Ti").describe("The most that is stored for one user"),
});

export const fileLimits = z.object({ snapshot: z.int(), outputs: z.int(), user: z.int() }).describe("In bytes");
export type FileLimits = z.output<typeof fileLimits>;

export function inBytes({ snapshot, outputs, user }: z.output<typeof fileLimitsConfig>): FileLimits {
  return { snapshot: bytesIn(snapshot), outputs: bytesIn(outputs), user: bytesIn(user) };
}

export function bytesIn(written: string): number {
  return Number(parseQuantity("storage", written) / UNIT);
}
