// Converts a batch Job on the server's own machine, and a lone Pod anywhere, to ordinary jobs.
import type { JobManifest } from "../../model/schemas/job.ts";
import { declaresGang } from "../dialects/gangs.ts";
import { PODSET_GROUP, subGroupsOn } from "../dialects/topology.ts";
import { markedAt } from "../dialects/values.ts";
import type { Conversion } from "../foreign/conversion.ts";
import { unlessEmpty } from "../foreign/metadata.ts";
import { groupNameFor } from "../kinds/roles.ts";
import { failurePolicies, readSuccessPolicy } from "./batch-policies.ts";
import { declaredGang } from "./declared-gang.ts";
import { groupFrom } from "./group.ts";
import type { JobDraft } from "./terms.ts";

const DEFAULT_BACKOFF_LIMIT = 6;

export function fromBatchJob(draft: JobDraft): Conversion<JobManifest> {
  const spec = draft.object.at("spec");
  const [parallelism, completions] = [spec.at("parallelism"), spec.at("completions")];
  const atOnce = parallelism.count() ?? 1;
  const replicas = completions.count() ?? atOnce;
  if (atOnce * replicas === 0) throw (atOnce === 0 ? parallelism : completions).fault("asks for no pods");
  const isIndexed = spec.at("completionMode").choice(["NonIndexed", "Indexed"]) === "Indexed";
  for (const key of ["selector", "manualSelector", "podReplacementPolicy"]) spec.at(key).take();

  const template = spec.at("template");
  const declared = declaredGang(template.at("metadata"));
  if (declared && declared.size >= replicas && atOnce >= replicas) {
    template.at("metadata", "annotations", "yunikorn.apache.org/task-group-name").take();
    draft.set("gang", declared.gang, declared.from);
    draft.set("gangTimeout", declared.gangTimeout, declared.from);
  } else {
    declared?.from.warn("is ignored on local, where a job's tasks start all together or one by one");
    draft.set("gang", "none", spec);
    if (atOnce < replicas) draft.set("parallelism", atOnce, parallelism);
  }

  const [perIndex, backoff, deadline] = [
    spec.at("backoffLimitPerIndex"),
    spec.at("backoffLimit"),
    spec.at("activeDeadlineSeconds"),
  ];
  const retries = [perIndex.count(), backoff.count()].find((count) => count !== undefined);
  draft.set("retries", retries ?? DEFAULT_BACKOFF_LIMIT, perIndex.isSet ? perIndex : backoff);
  draft.setSeconds("timeLimit", deadline);
  if (replicas > 1 && draft.spec.gang === "none") {
    if (!perIndex.isSet) backoff.warn("counts for each task, and not for all together");
    deadline.warn("is the time limit of each task, and not of the whole job");
  }
  if (perIndex.isSet)
    spec.at("maxFailedIndexes").warn("is ignored: every index runs, and the job then fails if any has");
  readSuccessPolicy(draft, replicas);
  // A gang with no rules of its own starts over whole, and one task has no others to stop.
  const hasRules = spec.at("podFailurePolicy").isSet || (replicas > 1 && draft.spec.gang === "none");
  const policies = hasRules ? unlessEmpty(failurePolicies(spec)) : undefined;
  draft.origins.add(["spec", "groups", 0, "policies"], spec.at("podFailurePolicy", "rules").path);
  template.at("spec", "restartPolicy").choice(["Never", "OnFailure"]);
  const group = groupFrom(draft, template, 0, isIndexed ? { JOB_COMPLETION_INDEX: "$(MUSTER_INDEX)" } : {});
  draft.origins.add(["spec", "groups", 0, "replicas"], completions.path);
  return draft.finish([{ name: "main", replicas, policies, ...group }]);
}

export function fromPod(draft: JobDraft): Conversion<JobManifest> {
  const pod = draft.object;
  for (const mark of ["labels", "annotations"].flatMap((part) => pod.at("metadata", part).fields())) {
    if (declaresGang(mark.key)) throw mark.fault("a submitted Pod would start alone; create its gang with kubectl");
  }
  // What kubectl prints of a pod has the node that it was given, which was never asked for.
  if (pod.at("status").isSet) pod.at("spec", "nodeName").warn("is ignored: Muster chooses the node");
  const restart = pod.at("spec", "restartPolicy");
  if (restart.choice(["Never", "OnFailure", "Always"]) !== "Never") {
    draft.set("retries", DEFAULT_BACKOFF_LIMIT, restart);
    restart.warn(`becomes ${DEFAULT_BACKOFF_LIMIT} retries after a failure`);
  }
  draft.setSeconds("timeLimit", pod.at("spec", "activeDeadlineSeconds"));
  const marked = markedAt(pod.value, ["metadata"]);
  const subGroups = subGroupsOn(marked, ["metadata"]);
  // The Pods of a gang may become several groups, which then share their sub-groups by this name.
  const topology = subGroups && { name: groupNameFor(marked.annotations[PODSET_GROUP] ?? "pods"), subGroups };
  return draft.finish([{ name: "main", topology, ...groupFrom(draft, pod, 0) }]);
}
