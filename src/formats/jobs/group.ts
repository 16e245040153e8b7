import { parseDuration } from "../../model/duration.ts";
import type { ManifestField } from "../foreign/field.ts";
import { type EnvVariables, mainContainerOf, podGroup } from "./pod-group.ts";
import { processGroup } from "./process-group.ts";
import type { GroupDraft, JobDraft } from "./terms.ts";

/**
 * The job's group number `at`, from a pod or a pod template whose `restartPolicy` has been read. Only
 * processes get `added`, since a pod has several containers to give variables to.
 */
export function groupFrom(draft: JobDraft, template: ManifestField, at: number, added: EnvVariables = {}): GroupDraft {
  const podSpec = template.at("spec");
  const grace = podSpec.at("terminationGracePeriodSeconds");
  // A job has one grace period, so it is the longest of its groups'.
  if ((grace.count() ?? -1) * 1000 >= parseDuration(draft.spec.gracePeriod ?? 0))
    draft.setSeconds("gracePeriod", grace);
  const made = ["spec", "groups", at];
  draft.origins.add(made, mainContainerOf(podSpec).path);
  draft.origins.add([...made, "podTemplate"], template.path);
  const metadata = template.at("metadata");
  return draft.isLocal ? processGroup(podSpec, metadata, added) : podGroup(podSpec, metadata);
}
