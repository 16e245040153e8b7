import { z } from "zod";
import { type Conversion, traced } from "../formats/foreign/conversion.ts";
import { isForeign } from "../formats/foreign/metadata.ts";
import { checkJob } from "../formats/jobs/convert.ts";
import type { JobKinds } from "../formats/kinds/index.ts";
import { textAt } from "../formats/tree.ts";
import { errorAt, type Issue, MusterError, mapAll, type Path, within } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { type Caller, caller, type ValidJob } from "../model/schemas/job.ts";
import { type Item, type ValidManifest, validateManifest } from "../model/schemas/manifest.ts";
import { validate } from "../model/schemas/validate.ts";
import { quote } from "../model/wording.ts";

export function batchOf<Schema extends z.ZodType>(item: Schema) {
  return z.strictObject({ items: z.array(item).min(1).max(LIMITS.itemsPerCall), caller: caller.optional() });
}

const anyBatch = batchOf(z.unknown());

export function isBatch(body: unknown): boolean {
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
  /** The fields of other systems' manifests that are not honoured. */
  readonly warnings: Issue[];
  /** Rethrows a later error, with paths into the manifests as they were sent and not as they were converted. */
  blame(error: unknown): never;
}

/** Reads one job or a batch. Each may be Muster's manifest or a Kubernetes job. */
export function readJobs(body: unknown, kinds: JobKinds): JobsRead {
  const check = (item: unknown): Conversion<ValidJob> => checkJob(item, kinds);
  const batch = isBatch(body) ? readBatch(body, check) : { items: [{ manifest: check(body), path: [] }] };
  const origin = (path: Path): Path => {
    const item = batch.items[isBatch(body) ? Number(path[1]) : 0];
    return item ? [...item.path, ...item.manifest.origin(path.slice(item.path.length))] : path;
  };
  return {
    ...batch,
    items: batch.items.map(({ manifest: { manifest }, path }) => ({ manifest, path })),
    warnings: batch.items.flatMap(({ manifest, path }) =>
      manifest.warnings.map((warning) => ({ ...warning, path: [...path, ...warning.path] })),
    ),
    blame(error) {
      throw traced(error, origin);
    },
  };
}

/** Reads one of Muster's own manifests. Other systems' are refused, since the answer has no place for warnings. */
export function readManifest<Kind extends ValidManifest["kind"]>(
  value: unknown,
  kinds: JobKinds,
  only?: Kind,
): Extract<ValidManifest, { kind: Kind }> {
  const isJob = (only ?? textAt(value, ["kind"])) === "Job" && !isForeign(value);
  return isJob
    ? (checkJob(value, kinds).manifest as Extract<ValidManifest, { kind: Kind }>)
    : validateManifest(value, only);
}

export function checkName({ metadata: { name } }: { metadata: { name: string } }, expected: string): void {
  if (name === expected) return;
  throw errorAt("Invalid", ["metadata", "name"], `the body names ${quote(name)}, and the route ${quote(expected)}`);
}

/** Refuses a body that is nested too deeply to be serialized again, which fields that take any value would allow. */
export function checkDepth(body: unknown): unknown {
  const isNested = (value: unknown): value is object => typeof value === "object" && value !== null;
  let level = [body].filter(isNested);
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > LIMITS.yamlDepth + 2)
      throw new MusterError("Invalid", `nesting may be at most ${LIMITS.yamlDepth} deep`);
    level = level.flatMap((value) => Object.values(value).filter(isNested));
  }
  return body;
}
