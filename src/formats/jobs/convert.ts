import type { Issue } from "../../model/errors.ts";
import { queueName } from "../../model/schemas/fields.ts";
import { type JobManifest, jobManifest, type ValidJob } from "../../model/schemas/job.ts";
import { validateManifest } from "../../model/schemas/manifest.ts";
import { checkManifestSize } from "../../model/schemas/manifest-size.ts";
import { validateTyped } from "../../model/schemas/validate.ts";
import { list } from "../../model/wording.ts";
import { type Conversion, tracing } from "../foreign/conversion.ts";
import { faultAt, ManifestField } from "../foreign/field.ts";
import { isForeign } from "../foreign/metadata.ts";
import { BATCH_JOB, JOB_KINDS, type JobKinds, jobKindOf, POD, VOLCANO_JOB } from "../kinds/index.ts";
import { scheduledBy } from "../kinds/wrapped.ts";
import { listAt, mappingAt, valueAt, withValue } from "../tree.ts";
import { fromBatchJob, fromPod } from "./batch.ts";
import { asCronJob } from "./cron.ts";
import { takeMarks } from "./marks.ts";
import { asObjectJob } from "./object.ts";
import { JobDraft, type JobOverrides } from "./terms.ts";
import { fromVolcanoJob } from "./volcano/job.ts";

const OBJECT = ["spec", "object"];

export function knownJobs(kinds: JobKinds = JOB_KINDS): string {
  return list([...new Set(kinds.map(({ kind }) => kind))], "or", kinds.length);
}

export interface JobConversion extends Conversion<JobManifest> {
  /** The objects in `beside` that the conversion used. */
  readonly used: ReadonlySet<unknown>;
}

/** Converts one of Kubernetes' jobs to a job of Muster's. */
export function convertJob(value: unknown, overrides: JobOverrides = {}): JobConversion {
  const draft = draftOf(value, overrides);
  return { ...convertDraft(draft), used: draft.used };
}

function convertDraft(draft: JobDraft): Conversion<JobManifest> {
  // These two become ordinary jobs, which have the cluster's default class only if they ask for it.
  if ((draft.kind === POD || draft.kind === VOLCANO_JOB) && !draft.isLocal) draft.spec.priorityClass ??= {};
  if (draft.kind === POD) return fromPod(draft);
  if (draft.kind === VOLCANO_JOB) return fromVolcanoJob(draft);
  if (!draft.isLocal) return carrying(draft);
  if (draft.kind === BATCH_JOB) return fromBatchJob(draft);
  throw draft.object.at("kind").fault(`a ${draft.kind.kind} needs its operator, and so cannot run on local`);
}

function carrying(draft: JobDraft): Conversion<JobManifest> {
  const scheduled = scheduledBy(draft.kind, draft.object.value);
  return scheduled ? asCronJob(draft, scheduled) : asObjectJob(draft);
}

/** Checks a job that a client sent, be it Muster's or Kubernetes'. An object's groups are always derived anew. */
export function checkJob(value: unknown, kinds?: JobKinds): Conversion<ValidJob> {
  if (!isForeign(value) && valueAt(value, OBJECT) === undefined) {
    return { manifest: validateManifest(value, "Job"), warnings: [], origin: (path) => path };
  }
  const { manifest, origin, warnings } = isForeign(value) ? convertJob(value, { kinds }) : withGroups(value, kinds);
  tracing(origin, () => checkManifestSize(manifest));
  return { manifest: tracing(origin, () => validateTyped(jobManifest, manifest)), origin, warnings };
}

function withGroups(value: unknown, kinds: JobKinds | undefined): Conversion<unknown> {
  const inObject = (path: Issue["path"]): Issue["path"] => [...OBJECT, ...path];
  const { manifest, warnings } = tracing(inObject, () => {
    const queue = queueName.safeParse(valueAt(value, ["spec", "queue"])).data;
    const draft = draftOf(valueAt(value, OBJECT), { kinds, queue, beside: listAt(value, ["spec", "companions"]) });
    if (draft.kind === POD) throw draft.object.at("kind").fault("a Pod is not carried; submit it as it is");
    return carrying(draft);
  });
  if (valueAt(value, ["spec", "topology"]) && jobKindOf(valueAt(value, OBJECT), kinds)?.schedules) {
    throw faultAt(["spec", "topology"], "does not apply to a schedule, whose runs are jobs of their own");
  }
  const { groups, object, ...defaults } = manifest.spec;
  // What `get` prints has a source, and the grace period that every job is given.
  const filledIn = valueAt(value, ["status"]) === undefined ? {} : { gracePeriod: undefined };
  const spec = { ...defaults, ...mappingAt(value, ["spec"]), ...filledIn, groups, object };
  return {
    manifest: { ...withValue(mappingAt(value, []), ["metadata", "source"], undefined), spec },
    origin: (path) => path,
    warnings: warnings.map(({ path, message }) => ({ path: inObject(path), message })),
  };
}

function draftOf(value: unknown, overrides: JobOverrides): JobDraft {
  checkManifestSize(value);
  const [object, kind] = [ManifestField.of(value), jobKindOf(value, overrides.kinds)];
  if (kind) {
    const draft = new JobDraft(kind, object, overrides);
    takeMarks(draft);
    return draft;
  }
  const what = ["apiVersion", "kind"].map((key) => object.at(key).requiredText().slice(0, 80)).join(" ");
  throw object.at("kind").fault(`${what} is not a job that Muster knows; it takes a ${knownJobs(overrides.kinds)}`);
}
