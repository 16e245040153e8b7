// Converts the rules by which a batch Job fails or succeeds early.
import { LIMITS } from "../../model/limits.ts";
import { HIGHEST_EXIT_CODE, type WrittenPolicy } from "../../model/schemas/job-policy.ts";
import type { ManifestField } from "../foreign/field.ts";
import type { JobDraft } from "./terms.ts";

/** Only `backoffLimitPerIndex` lets the other pods go on once one has spent its retries. */
export function failurePolicies(spec: ManifestField): WrittenPolicy[] {
  const whenSpent = spec.at("backoffLimitPerIndex").isSet ? "continue" : "failJob";
  const counted = (exitCodes?: number[]): WrittenPolicy[] => [
    { exitCodes, action: "restartTask" },
    { exitCodes, action: whenSpent },
  ];
  const rules = spec.at("podFailurePolicy", "rules").items();
  const made = rules.flatMap((rule): WrittenPolicy[] => {
    const action = rule.at("action").choice(["FailJob", "FailIndex", "Ignore", "Count"]);
    if (!action) throw rule.at("action").fault("is required");
    if (!rule.at("onExitCodes").isSet) {
      rule.at("onPodConditions").warn("never match on local, which has no pods; a task that is preempted runs again");
      return [];
    }
    const exitCodes = exitCodesIn(rule.at("onExitCodes"));
    if (exitCodes.length === 0) return [];
    if (action === "Count") return counted(exitCodes);
    if (action === "Ignore") return [{ exitCodes, action: "restartTask", retries: LIMITS.retries }];
    return [{ exitCodes, action: action === "FailJob" ? "failJob" : "continue" }];
  });
  return whenSpent === "failJob" ? [...made, ...counted()] : made;
}

function exitCodesIn(field: ManifestField): number[] {
  field.at("containerName").take();
  const operator = field.at("operator").choice(["In", "NotIn"]);
  if (!operator) throw field.at("operator").fault("is required");
  const values = new Set(
    field
      .at("values")
      .items()
      .map((value) => value.count()),
  );
  const all = Array.from({ length: HIGHEST_EXIT_CODE }, (_, at) => at + 1);
  return all.filter((code) => values.has(code) === (operator === "In"));
}

export function readSuccessPolicy(draft: JobDraft, replicas: number): void {
  const policy = draft.object.at("spec", "successPolicy");
  if (replicas === 1) return policy.warn("changes nothing for a job of one pod");
  const counts = policy
    .at("rules")
    .items()
    .map((rule) => {
      rule.at("succeededIndexes").forbid("cannot be kept on local, which counts successes; use succeededCount alone");
      return rule.at("succeededCount").count() ?? replicas;
    });
  if (counts.length > 0)
    draft.set(
      "minSuccess",
      counts.reduce((a, b) => Math.min(a, b)),
      policy,
    );
}
