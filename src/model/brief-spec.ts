import type { JobSpec } from "./schemas/job.ts";
import type { JobObject } from "./schemas/job-object.ts";

/** Leaves out the parts of a spec that say what its tasks run. They can be large, and no table shows them. */
export function briefSpec({ object, companions: _, groups, ...spec }: JobSpec): JobSpec {
  return {
    ...spec,
    object: object && briefObject(object),
    groups: groups.map(({ command: _, env: __, podTemplate: ___, ...group }) => group),
  };
}

export function briefObject({ apiVersion, kind, metadata }: JobObject): JobObject {
  // Annotations often hold a copy of the whole object.
  const { annotations: _, ...rest } = metadata ?? {};
  return { apiVersion, kind, metadata: rest, spec: {} };
}
