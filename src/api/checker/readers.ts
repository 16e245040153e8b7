// The ways to read a body that may be large. Each takes and gives plain data, so that it can run on either thread.
import type { z } from "zod";
import type { JobKinds } from "../../formats/kinds/index.ts";
import { listing } from "../../model/schemas/files.ts";
import { jobChange, taskCancellation } from "../../model/schemas/job-change.ts";
import { outputTaken } from "../../model/schemas/requests.ts";
import { tokenRequest } from "../../model/schemas/token.ts";
import { confirmation } from "../../model/schemas/unconfirmed.ts";
import { validate } from "../../model/schemas/validate.ts";
import { readJobs, readManifest, readManifests, traceJobFaults } from "./manifests.ts";
import { placeTextFaults, readText } from "./text.ts";

function by<Schema extends z.ZodType>(schema: Schema): (body: unknown) => z.output<Schema> {
  return (body) => validate(schema, body);
}

const READERS = {
  jobs: readJobs,
  jobFaults: traceJobFaults,
  manifest: readManifest,
  manifests: readManifests,
  text: readText,
  textFaults: placeTextFaults,
  jobChange: by(jobChange),
  optionalJobChange: (body: unknown) => validate(jobChange, body ?? {}),
  tokenRequest: (body: unknown) => validate(tokenRequest, body ?? {}),
  taskCancellation: by(taskCancellation),
  outputTaken: by(outputTaken),
  confirmation: by(confirmation),
  listing: by(listing),
};

export type ReaderName = keyof typeof READERS;
/** What a reader takes besides the body and the kinds of job. */
export type Terms<Name extends ReaderName> = (typeof READERS)[Name] extends (
  body: unknown,
  kinds: JobKinds,
  ...terms: infer Rest
) => unknown
  ? Rest
  : never;
export type Reading<Name extends ReaderName> = ReturnType<(typeof READERS)[Name]>;

/** These read YAML, of which even a short text may take long. */
export const SLOW_READERS: ReadonlySet<ReaderName> = new Set(["text", "textFaults"]);

export function runReader(name: ReaderName, body: unknown, kinds: JobKinds, terms: readonly unknown[]): object {
  return (READERS[name] as (body: unknown, kinds: JobKinds, ...terms: readonly unknown[]) => object)(
    body,
    kinds,
    ...terms,
  );
}
