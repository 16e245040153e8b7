// Converts a Volcano Job's policies, which say what the job does when a pod fails, is evicted or completes.
import { LIMITS } from "../../../model/limits.ts";
import type { WrittenPolicy } from "../../../model/schemas/job-policy.ts";
import type { ManifestField } from "../../foreign/field.ts";
import type { JobDraft } from "../terms.ts";
import { podsIn, type VolcanoTask } from "./tasks.ts";

const DEFAULT_MAX_RETRY = 3;
/**
 * The kubelet restarts a container without end. Each of Muster's tries leaves a pod behind, so it stops at this many,
 * which is over seven hours of a task that fails at once.
 */
const CONTAINER_RESTARTS = 100;

const EVENTS = [
  "*",
  "PodFailed",
  "PodEvicted",
  "PodPending",
  "TaskCompleted",
  "TaskFailed",
  "Unknown",
  "JobUpdated",
] as const;
const RESTARTS = ["RestartJob", "RestartTask", "RestartPod", "RestartPartition"] as const;
const ACTIONS = [...RESTARTS, "AbortJob", "TerminateJob", "CompleteJob", "ResumeJob"] as const;

type Event = (typeof EVENTS)[number];

interface LifecyclePolicy {
  readonly field: ManifestField;
  readonly events: readonly Event[];
  readonly exitCode: number | undefined;
  readonly action: (typeof ACTIONS)[number];
  readonly timeout: string | undefined;
}

/** Reads the job's policies into its spec, and gives each task's as those of a group. */
export class Policies {
  readonly #ofJob: readonly LifecyclePolicy[];
  readonly #maxRetry: number;
  readonly #deciding: string[] = [];

  constructor(
    private readonly draft: JobDraft,
    private readonly tasks: readonly VolcanoTask[],
  ) {
    const spec = draft.object.at("spec");
    this.#ofJob = policiesIn(spec);
    this.#maxRetry = spec.at("maxRetry").count() || DEFAULT_MAX_RETRY;
    // Volcano counts a restart before it makes it, and fails the job in place of the one that reaches maxRetry.
    draft.set("retries", Math.min(this.#maxRetry - 1, LIMITS.retries), spec.at("maxRetry"));
  }

  /** The first policy that matches an event decides, and a task's come before the job's. */
  of(task: VolcanoTask): WrittenPolicy[] {
    const all = [...policiesIn(task.field), ...this.#ofJob];
    const first = (event: Event): LifecyclePolicy | undefined => all.find((policy) => matches(policy, event));
    this.#readCompletion(task, first("TaskCompleted"));
    this.#readPending(first("PodPending"));
    const restart = task.field.at("template", "spec", "restartPolicy");
    const restartPolicy = restart.choice(["Never", "OnFailure", "Always"]) ?? "Always";
    if (restartPolicy === "Always") restart.warn("is taken as OnFailure: a task that succeeds is not started again");
    const maxRetry = task.field.at("maxRetry");
    const restarts = maxRetry.take() === -1 ? undefined : maxRetry.count() || DEFAULT_MAX_RETRY;
    // A pod whose container is restarted never fails. Its task does, once it has had `maxRetry` restarts.
    const failures =
      restartPolicy === "Never" ? this.#onPodFailed(task, all) : this.#onRestarts(task, first("TaskFailed"), restarts);
    return [...failures, this.#onEvicted(task, first("PodEvicted"))];
  }

  #onPodFailed(task: VolcanoTask, all: readonly LifecyclePolicy[]): WrittenPolicy[] {
    const made: WrittenPolicy[] = [];
    for (const policy of all) {
      const exitCodes = policy.exitCode === undefined ? undefined : [policy.exitCode];
      if (!exitCodes && !matches(policy, "PodFailed")) continue;
      const action = this.#actionOnFailure(task, policy);
      made.push({ exitCodes, action });
      if (action === "restartTask") made.push({ exitCodes, action: "failJob" });
      if (!exitCodes) return made;
    }
    return [...made, { action: "continue" }];
  }

  #onRestarts(task: VolcanoTask, policy: LifecyclePolicy | undefined, restarts: number | undefined): WrittenPolicy[] {
    const restarting = (retries: number, action: WrittenPolicy["action"] = "failJob"): WrittenPolicy[] => [
      { action: "restartTask", retries: Math.min(retries, LIMITS.retries) },
      { action },
    ];
    if (!policy || restarts === undefined) return restarting(CONTAINER_RESTARTS);
    const action = this.#actionOnFailure(task, policy);
    if (action === "continue") return restarting(CONTAINER_RESTARTS);
    return action === "restartTask" ? restarting(restarts * this.#maxRetry) : restarting(restarts, action);
  }

  /** With no policy, Volcano makes the pod again. A timeout is called off once the new pod runs. */
  #onEvicted(task: VolcanoTask, policy: LifecyclePolicy | undefined): WrittenPolicy {
    const action = policy && this.#actionOf(task, policy);
    if (action === "restartGang" || action === "failJob") return { event: "evicted", action, timeout: policy?.timeout };
    return { event: "evicted", action: "restartTask" };
  }

  #actionOnFailure(task: VolcanoTask, policy: LifecyclePolicy): WrittenPolicy["action"] {
    policy.field.at("timeout").warn("is not waited for after a failure: the action is taken at once");
    return this.#actionOf(task, policy);
  }

  #actionOf({ replicas }: VolcanoTask, { field, action }: LifecyclePolicy): WrittenPolicy["action"] {
    switch (action) {
      case "AbortJob":
      case "TerminateJob":
        return "failJob";
      case "CompleteJob":
        throw field.fault("a job cannot complete by a pod's failure or eviction; use TerminateJob");
      case "ResumeJob":
        return "continue";
      case "RestartJob":
        return "restartGang";
      default:
        if (action === "RestartPod" || replicas === 1) return "restartTask";
        if (action === "RestartPartition" || replicas < podsIn(this.tasks)) {
          field.at("action").warn("restarts the whole job, since Muster restarts one pod or all");
        }
        return "restartGang";
    }
  }

  #readCompletion({ group }: VolcanoTask, policy: LifecyclePolicy | undefined): void {
    if (!policy || policy.action === "ResumeJob") return;
    const { field, action, events } = policy;
    if (isRestart(action)) {
      if (!events.includes("*")) throw field.fault("Muster does not run a task again that has completed");
      return field.note(`"*" does not cover TaskCompleted: a task that has completed is not run again`);
    }
    if (action !== "CompleteJob") field.note(`${action} on TaskCompleted ends the job as Completed`);
    field.at("timeout").warn("is not waited for after TaskCompleted: the job ends at once");
    if (this.tasks.length === 1) return;
    this.#deciding.push(group);
    this.draft.set("completeWith", this.#deciding.length === 1 ? group : this.#deciding, field);
  }

  #readPending(policy: LifecyclePolicy | undefined): void {
    if (!policy || policy.action === "ResumeJob") return;
    const { field, action, timeout } = policy;
    if (action === "CompleteJob") throw field.fault("a job cannot complete by a pod's waiting; use TerminateJob");
    this.draft.set("pendingTtl", timeout, field.at("timeout"));
    field.note(`on PodPending, the job fails if a container is stuck for ${timeout}; a wait for room does not count`);
  }
}

function isRestart(action: string): boolean {
  return RESTARTS.some((each) => each === action);
}

/** Volcano heeds PodPending only with a timeout. */
function matches({ events, timeout }: LifecyclePolicy, event: Event): boolean {
  return (events.includes(event) || events.includes("*")) && (event !== "PodPending" || timeout !== undefined);
}

/** Refuses what Volcano's webhook would. */
function policiesIn(holder: ManifestField): LifecyclePolicy[] {
  const seen = new Set<Event | number>();
  return holder
    .at("policies")
    .items()
    .map((field) => {
      const listed = field.at("events");
      // Volcano's own guide writes one event here with no list.
      const named = [field.at("event"), ...(typeof listed.value === "string" ? [listed] : listed.items())];
      const events = [...new Set(named.flatMap((event) => event.choice(EVENTS) ?? []))];
      const exitCode = field.at("exitCode").count();
      const action = field.at("action").choice(ACTIONS);
      if (!action) throw field.at("action").fault("is required");
      if ((events.length === 0) === (exitCode === undefined)) throw field.fault("needs either an event or an exitCode");
      if (exitCode === 0) throw field.at("exitCode").fault("must not be 0, which is no failure");
      for (const cause of exitCode === undefined ? events : [exitCode]) {
        if (seen.has(cause)) throw field.fault(`an earlier policy is for ${cause} too`);
        seen.add(cause);
        if (cause === "Unknown" || cause === "JobUpdated") field.note(`${cause} is no event in Muster, and is ignored`);
      }
      return { field, events, exitCode, action, timeout: field.at("timeout").text() };
    });
}
