import { z } from "zod";
import type { Conversion } from "../../formats/foreign/conversion.ts";
import { isForeign } from "../../formats/foreign/metadata.ts";
import { checkJob } from "../../formats/jobs/convert.ts";
import type { JobKinds } from "../../formats/kinds/index.ts";
import { textAt, valueAt } from "../../formats/tree.ts";
import { type Fault, type Issue, mapAll, type Path, within } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { type Caller, caller, type ValidJob } from "../../model/schemas/job.ts";
import { type Item, type ValidManifest, validateManifest } from "../../model/schemas/manifest.ts";
import { validate } from "../../model/schemas/validate.ts";

export function batchOf<Schema extends z.ZodType>(item: Schema) {
  return z.strictObject({ items: z.array(item).min(1).max(LIMITS.itemsPerCall), caller: caller.optional() });
}

const anyBatch = batchOf(z.unknown());

function isBatch(body: unknown): boolean {
  return Object.hasOwn(Object(body), "items");
}

/** Checks every item of a batch, so that one answer names the faults of several. */
export function readBatch<Manifest>(
  body: unknown,
  check: (item: unknown) => Manifest,
): { items: Item<Manifest>[]; caller?: Caller } {
  const batch = validate(anyBatch, body);
  const items = mapAll(batch.items, (item, at) => {
    const path: Path = ["items", at];
    return { path, manifest: within(path, () => check(item)) };
  });
  return { items, caller: batch.caller };
}

export interface JobsRead {
  readonly items: Item<ValidJob>[];
  readonly caller?: Caller;
  readonly isBatch: boolean;
  /** Whether some were other systems' manifests, in which a path differs from that in what they became. */
  readonly hasConverted: boolean;
  /** The fields of other systems' manifests that are not honoured. */
  readonly warnings: Issue[];
}

/** Reads one job or a batch. Each may be Muster's manifest or a Kubernetes job. */
export function readJobs(body: unknown, kinds: JobKinds): JobsRead {
  const check = (item: unknown): Conversion<ValidJob> => checkJob(item, kinds);
  const batch = isBatch(body) ? readBatch(body, check) : { items: [{ manifest: check(body), path: [] }] };
  return {
    ...batch,
    items: batch.items.map(({ manifest: { manifest }, path }) => ({ manifest, path })),
    isBatch: isBatch(body),
    hasConverted: batch.items.some(({ path }) => isForeign(valueAt(body, path))),
    warnings: batch.items.flatMap(({ manifest, path }) =>
      manifest.warnings.map((warning) => ({ ...warning, path: [...path, ...warning.path] })),
    ),
  };
}

/** Makes the paths of faults that were found later lead into the jobs as they were sent, and not as they were converted. */
export function traceJobFaults(body: unknown, kinds: JobKinds, { issues }: Fault): Pick<Fault, "issues"> {
  const conversions = new Map<unknown, Conversion<ValidJob>>();
  const origin = (path: Path): Path => {
    const place = path.slice(0, isBatch(body) ? 2 : 0);
    const job = valueAt(body, place);
    if (!isForeign(job)) return path;
    const conversion = conversions.get(job) ?? checkJob(job, kinds);
    conversions.set(job, conversion);
    return [...place, ...conversion.origin(path.slice(place.length))];
  };
  return { issues: issues.map(({ path, message }) => ({ path: origin(path), message })) };
}

export function readManifests(body: unknown, kinds: JobKinds): { items: Item<ValidManifest>[]; caller?: Caller } {
  return readBatch(body, (item) => readManifest(item, kinds));
}

/** Reads one of Muster's own manifests. Other systems' are refused, since the answer has no place for warnings. */
export function readManifest(value: unknown, kinds: JobKinds, only?: ValidManifest["kind"]): ValidManifest {
  const isJob = (only ?? textAt(value, ["kind"])) === "Job" && !isForeign(value);
  return isJob ? checkJob(value, kinds).manifest : validateManifest(value, only);
}
