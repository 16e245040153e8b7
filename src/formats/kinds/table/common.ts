import type { Factor, JobKind, StatusSite } from "../job-kind.ts";

export const REPLICAS: Factor[] = [{ field: ["replicas"] }];

/** The fields that most kinds have taken over from the batch Job. */
export const COMMON = {
  suspend: ["spec", "suspend"],
  ttlSeconds: ["spec", "ttlSecondsAfterFinished"],
  managedBy: ["spec", "managedBy"],
};

/** A schedule runs for as long as it exists. */
const ALWAYS_RUNNING: StatusSite = { states: {}, started: ["metadata", "uid"] };

/** A kind that makes objects of another on a schedule. It has no pods of its own. */
export function cronOf(
  kind: string,
  schedules: NonNullable<JobKind["schedules"]>,
  status: StatusSite = ALWAYS_RUNNING,
): JobKind {
  const { group, versions, ownPodSpecs } = schedules.kind;
  return {
    group,
    versions: [versions[0]],
    kind,
    plural: `${kind.toLowerCase()}s`,
    status,
    isEndless: true,
    roles: [],
    roleLabels: [],
    ownPodSpecs,
    schedules,
    hasChildren: true,
    suspend: COMMON.suspend,
  };
}
