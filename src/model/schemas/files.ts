import { z } from "zod";
import { messageOf } from "../errors.ts";
import { entryPath, FILE_LIMITS } from "../files.ts";
import * as field from "./fields.ts";
import { fileLimits } from "./file-config.ts";
import { pageQuery, queryText } from "./page-query.ts";

const hash = field.patterned(/^[0-9a-f]{64}$/, 64, "write a SHA-256, in lower-case hexadecimal");

const path = field
  .text(FILE_LIMITS.pathLength)
  .superRefine((written, context) => {
    try {
      entryPath(written);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
  })
  .pipe(z.string().min(1));

/** The fields of a job's spec that say what its tasks start with, and what is kept of them. */
export const fileFields = {
  files: z
    .union([field.text(FILE_LIMITS.pathLength).pipe(z.string().min(1)), z.strictObject({ snapshot: hash })])
    .optional()
    .describe("Its tasks' working directory: a folder, which the command line uploads, or a snapshot's id"),
  inputs: z
    .array(
      z.strictObject({
        job: field.jobReference,
        path: path.optional().describe("Default: all of its outputs"),
        to: path
          .refine((written) => !written.startsWith("/"), "must be relative to the working directory")
          .optional()
          .describe("Where in the working directory; default: the same path"),
      }),
    )
    .max(FILE_LIMITS.inputs)
    .optional()
    .describe("The outputs of earlier jobs that its tasks start with"),
  outputs: z
    .array(
      path
        .refine((written) => !/^\/[/.]*$/.test(written), "is the whole file system; name a folder in it")
        .refine(
          (written) => !written.includes("*"),
          "takes no pattern; have the task write to a folder, and name that",
        ),
    )
    .max(FILE_LIMITS.outputs)
    .optional()
    .describe("The files and folders that are saved when a task ends"),
};

export type Input = NonNullable<z.output<typeof fileFields.inputs>>[number];

type FileSpec = { readonly [Field in keyof typeof fileFields]?: z.output<(typeof fileFields)[Field]> };

export function snapshotOf({ files }: FileSpec): string | undefined {
  return typeof files === "object" ? files.snapshot : undefined;
}

/** Whether the job's tasks start with files, and so need a working directory of their own. */
export function startsWithFiles({ files, inputs = [] }: FileSpec): boolean {
  return files !== undefined || inputs.length > 0;
}

export function usesFiles(spec: FileSpec): boolean {
  return startsWithFiles(spec) || (spec.outputs?.length ?? 0) > 0;
}

const anyPath = z.string().max(FILE_LIMITS.pathLength);

const listedEntry = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("folder"), path: anyPath }),
  z.strictObject({ type: z.literal("link"), path: anyPath, target: anyPath.regex(/^[^\0]+$/) }),
  z.strictObject({
    type: z.literal("file"),
    path: anyPath,
    mode: z.int().min(0).max(0o777),
    size: z.int().min(0),
    chunks: z.array(hash).describe("The hash of each 8 MiB of its content"),
  }),
]);
export type ListedEntry = z.output<typeof listedEntry>;

export const listing = z.strictObject({ entries: z.array(listedEntry).max(FILE_LIMITS.entries) });

export const snapshotAnswer = z.object({
  snapshot: hash.optional().describe("Its id, if it has been made"),
  missing: z.array(hash).describe("The chunks to upload before it can be made"),
});
export type SnapshotAnswer = z.output<typeof snapshotAnswer>;

export const storage = z.object({ used: z.int().describe("The bytes stored for the caller"), limits: fileLimits });
export type Storage = z.output<typeof storage>;

const task = queryText(128).optional();

export const outputsQuery = z.strictObject({
  path: anyPath.default(".").describe("A file or a folder; default: all"),
  task: task.describe("GROUP-INDEX; default: all tasks"),
  attempt: z.coerce.number<number>().int().min(1).optional().describe("Default: each task's last"),
});
export type OutputsQuery = z.output<typeof outputsQuery>;

export const outputListQuery = pageQuery.extend({
  ...outputsQuery.shape,
  cursor: z.coerce.number<string>().int().min(0).optional().describe("`next` of the page before"),
});
export type OutputListQuery = z.output<typeof outputListQuery>;

export const outputEntry = z.object({
  name: z.string(),
  type: z.enum(["folder", "file", "link"]),
  path: z.string().describe("By which to list or fetch it"),
  task: z.string().optional().describe("The task to name with that path, if another rank's file has this one's name"),
  bytes: z.int().describe("For a folder, of all the files under it"),
  files: z.int().optional().describe("How many are under a folder"),
  target: z.string().optional().describe("Where a link leads"),
});
export type OutputEntry = z.output<typeof outputEntry>;

export const taskFilesQuery = z.strictObject({
  path: anyPath
    .regex(/^[^\0]+$/)
    .default(".")
    .describe("As the task would write it"),
  task: task.describe("GROUP-INDEX; default: the first that runs"),
});
export type TaskFilesQuery = z.output<typeof taskFilesQuery>;

export const taskUploadQuery = taskFilesQuery.extend({
  name: anyPath
    .optional()
    .describe("What the archive's one file or folder is called. It becomes the path, unless a folder is there"),
});
export type TaskUploadQuery = z.output<typeof taskUploadQuery>;

export const savedOutputs = z.object({ files: z.int(), bytes: z.int() });
