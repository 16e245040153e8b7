// Converts a Volcano Job's policies, which say what the job does when a pod fails, is evicted or completes.
import type { ManifestField } from "../../foreign/field.ts";
import { wordsIn } from "../pod-group.ts";
import type { JobDraft } from "../terms.ts";
import type { VolcanoTask } from "./plugins.ts";

const DEFAULT_MAX_RETRY = 3;
const FAILURES = ["PodFailed", "TaskFailed", "*"];
const ENDINGS = ["AbortJob", "TerminateJob"];

export function readPolicies(draft: JobDraft, tasks: readonly VolcanoTask[]): void {
  const spec = draft.object.at("spec");
  let restarts = false;
  for (const task of [undefined, ...tasks]) {
    for (const policy of (task?.field ?? spec).at("policies").items()) {
      restarts = readPolicy(draft, policy, task ? [task] : tasks) || restarts;
    }
  }
  const maxRetry = spec.at("maxRetry");
  const retries = maxRetry.count() || DEFAULT_MAX_RETRY;
  const isAlone = tasks.length === 1 && tasks[0]?.replicas === 1;
  for (const { field } of tasks) {
    // Volcano fills in this default, and so the output of kubectl has it.
    if (field.at("maxRetry").value === DEFAULT_MAX_RETRY) field.at("maxRetry").take();
    const restart = field.at("template", "spec", "restartPolicy");
    const policy = restart.choice(["Never", "OnFailure", "Always"]) ?? "Always";
    if (policy === "Never") continue;
    restarts = true;
    if (policy === "Always") restart.warn(`becomes ${retries} retries after a failure`);
    else if (!isAlone) restart.warn(`becomes ${retries} retries; a gang that falls below its minimum restarts whole`);
  }
  if (restarts) draft.set("retries", retries, maxRetry);
}

/** Says whether a failure is to be tried again. */
function readPolicy(draft: JobDraft, policy: ManifestField, tasks: readonly VolcanoTask[]): boolean {
  const action = policy.at("action").requiredText();
  const events = [policy.at("event").text() ?? [], wordsIn(policy.at("events"))].flat();
  const isRestart = /^Restart(Job|Task|Pod|Partition)$/.test(action);
  const exitCode = policy.at("exitCode");
  if (exitCode.isSet && (isRestart || ENDINGS.includes(action))) {
    exitCode.warn("is ignored: every failure is treated alike");
    events.push("PodFailed");
  }
  const isHonoured = (event: string): boolean => {
    // A gang that loses a pod starts again, and one that has no retries fails with its first pod.
    if (event === "PodEvicted") return isRestart;
    if (FAILURES.includes(event)) return isRestart || ENDINGS.includes(action);
    return event === "TaskCompleted" && action === "CompleteJob" && completeWith(draft, policy, tasks);
  };
  const unmet = events.filter((event) => !isHonoured(event));
  if (action === "CompleteJob" && unmet.includes("TaskCompleted")) {
    throw policy.fault("without it the job might never end; put it in the policies of the one task that decides");
  }
  const restarts = isRestart && events.some((event) => FAILURES.includes(event));
  if (unmet.length > 0 || events.length === 0) {
    policy.warn(`${action} on ${unmet.join(", ") || "this"} has no counterpart in Muster, and is ignored`);
  } else if (restarts && action !== "RestartJob") {
    policy.at("action").warn("a gang that falls below its minimum restarts whole");
  }
  return restarts;
}

/** Muster can wait for one group. A policy of the whole job would have it wait for whichever ends first. */
function completeWith(draft: JobDraft, policy: ManifestField, [task, other]: readonly VolcanoTask[]): boolean {
  if (!task || other || (draft.spec.completeWith ?? task.group) !== task.group) return false;
  draft.set("completeWith", task.group, policy);
  return true;
}
