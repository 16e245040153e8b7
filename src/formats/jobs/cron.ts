// A job that carries a cron object. It takes no resources, and each object that it makes queues as a child job.

import { formatPath, type Issue, MusterError } from "../../model/errors.ts";
import type { JobManifest } from "../../model/schemas/job.ts";
import type { Conversion } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import type { Wrapped } from "../kinds/wrapped.ts";
import { mappingAt, valueAt, withValue } from "../tree.ts";
import { takeMarks } from "./marks.ts";
import { asObjectJob, carry, toCreate } from "./object.ts";
import { NO_PODS } from "./object-groups.ts";
import { JobDraft } from "./terms.ts";

export function asCronJob(draft: JobDraft, scheduled: Wrapped): Conversion<JobManifest> {
  const { kind, object } = draft;
  const { outer } = scheduled;
  const { manifest, warnings } = convertOneRun(draft, scheduled);
  const run = manifest.spec.object;
  draft.set("queue", draft.spec.queue ?? manifest.spec.queue, object);
  draft.set("priorityClass", draft.spec.priorityClass ?? manifest.spec.priorityClass, object);

  let made = toCreate(kind, object);
  for (const part of ["labels", "annotations"]) {
    const isShared = outer(["metadata"]).length === 1;
    if (!isShared) made = withValue(made, outer(["metadata", part]), valueAt(run, ["metadata", part]));
  }
  // Muster deletes what was submitted to it. The objects of a schedule are left to their own controller.
  const { ttlSeconds } = scheduled.kind;
  const kept = ttlSeconds ? withValue(run, ttlSeconds, valueAt(scheduled.value, ttlSeconds)) : run;
  carry(draft, withValue(made, outer(["spec"]), kept?.spec));
  draft.spec.companions = manifest.spec.companions;
  const conversion = draft.finish([NO_PODS]);
  const ofRun = warnings.filter(({ path }) => path[0] === "spec").map((warning) => moved(warning, scheduled));
  const all = new Map([...conversion.warnings, ...ofRun].map((warning) => [formatPath(warning.path), warning]));
  return { ...conversion, warnings: [...all.values()] };
}

/** What the schedule makes is read as if it were submitted, so that its faults show now and not at each run. */
function convertOneRun(draft: JobDraft, scheduled: Wrapped): Conversion<JobManifest> {
  const { kind, value } = scheduled;
  const { labels, annotations } = mappingAt(value, ["metadata"]);
  const named = withValue(value, ["metadata"], { name: "run", labels, annotations });
  try {
    const run = new JobDraft(kind, ManifestField.of(named), { ...draft.overrides, isRun: true });
    takeMarks(run);
    const conversion = asObjectJob(run);
    for (const used of run.used) draft.used.add(used);
    return conversion;
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    const issues = error.issues.map((issue) => moved(issue, scheduled));
    throw new MusterError(error.code, issues[0]?.message ?? error.message, issues);
  }
}

function moved({ path, message }: Issue, { outer }: Wrapped): Issue {
  return { path: outer(path), message: message.replace(formatPath(path), formatPath(outer(path))) };
}
