import { isDeepStrictEqual } from "node:util";
import type { ObservedPod } from "../../executors/pods.ts";
import { parseDuration } from "../../model/duration.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { firstRecord } from "../jobs/first-record.ts";
import type { LiveTask } from "../jobs/live-job.ts";
import { makeTask, moveTask, noteJob } from "../jobs/moves.ts";
import { killJob } from "../jobs/stopping.ts";
import type { World } from "../world.ts";
import { ObservedJob } from "./observed-job.ts";
import { endPodTask, updateTask } from "./pod-task.ts";

/** Most pods are bound before then, and never need to be told why they waited. */
const FIRST_NOTICE_MS = 1000;

/** The pods of one cluster that others made for Muster to place, and the jobs that they form. */
export class Workloads {
  readonly #jobs = new Map<string, ObservedJob>();
  readonly #tasks = new Map<string, LiveTask>();

  constructor(
    private readonly world: World,
    private readonly cluster: string,
  ) {
    for (const job of world.jobs.all()) {
      if (!(job instanceof ObservedJob) || job.source.cluster !== cluster) continue;
      if (!job.isEnding) this.#jobs.set(job.source.key, job);
      for (const task of job.tasks) this.#tasks.set(task.record.pod?.id ?? "", task);
    }
  }

  /** A pod that has ended before it is first seen is history already, or was never Muster's. */
  see(pod: ObservedPod): void {
    const known = this.#tasks.get(pod.id);
    // One that was given up by force and is still there takes room, so it is seen anew.
    const task = known?.job.tasks.has(known) ? known : pod.end ? undefined : this.#add(pod);
    if (pod.end) this.#tasks.delete(pod.id);
    if (!(task?.job instanceof ObservedJob)) return;
    if (task === known && this.#isRedeclared(task.job, task, pod)) this.#formAnew(task.job, pod);
    else updateTask(this.world, task.job, task, pod);
  }

  /** The pod went while the cluster was out of sight. */
  lose(podId: string): void {
    const task = this.#tasks.get(podId);
    this.#tasks.delete(podId);
    if (!(task?.job instanceof ObservedJob)) return;
    const end = {
      reason: "Evicted",
      message: "its pod was deleted out of sight",
      atMs: this.world.clock.now(),
    } as const;
    endPodTask(this.world, task.job, task, end);
  }

  forget(job: ObservedJob): void {
    if (this.#jobs.get(job.source.key) === job) this.#jobs.delete(job.source.key);
  }

  /** Whether a label or annotation has been put right on a pod of a job that has placed none. */
  #isRedeclared(job: ObservedJob, task: LiveTask, pod: ObservedPod): boolean {
    if (job.record.startedAtMs !== undefined || job.isEnding || pod.node !== undefined || pod.end) return false;
    const before = job.pods.get(task)?.workload;
    // After a restart there is nothing to compare with, but a job is as its first pod says.
    const mayHaveChanged = before ? !isDeepStrictEqual(before, pod.workload) : job.tasks.values().next().value === task;
    if (!mayHaveChanged || job.tasksIn("Allocated", "Bound", "Killing").length > 0) return false;
    const { key, gangSize } = pod.workload;
    const { queue, timeLimit } = this.#specOf(pod);
    const { source, spec } = job;
    return key !== source.key || gangSize !== source.gangSize || queue !== spec.queue || timeLimit !== spec.timeLimit;
  }

  /** Ends the job and leaves its pods alone. They are seen again, the one that has changed first. */
  #formAnew(job: ObservedJob, changed: ObservedPod): void {
    const { world } = this;
    const others = [...job.pods.values()].filter(({ id }) => id !== changed.id);
    const message = `the labels or annotations of ${changed.name} changed, so its pods form a new job`;
    for (const task of [...job.tasks]) {
      endPodTask(world, job, task, { reason: "Evicted", message, atMs: world.clock.now() });
    }
    killJob(world, job, { reason: "Redeclared", message });
    for (const pod of [changed, ...others]) this.see(pod);
  }

  #add(pod: ObservedPod): LiveTask {
    const { world, cluster } = this;
    const known = this.#jobs.get(pod.workload.key);
    // Were a replacement deleted with the rest, its owner would make another at once, and so on without end.
    const job = known && !known.isEnding ? known : this.#newJob(pod);
    const group = job.enrol(pod);
    world.ledger.changes.definitions.set(job.id, job.definition);
    // An owner makes another pod when it means to go on, so a failure before that is not the outcome.
    if (job.source.kind !== "Pod") job.record.failure = undefined;
    job.notice = { atMs: world.clock.now() + FIRST_NOTICE_MS, count: 0 };
    const task = makeTask(world, job, group, {
      index: job.takeIndex(group),
      attempt: 1,
      state: pod.obstacle ? "New" : "Pending",
      retriesSpent: 0,
      cluster,
      role: pod.role,
      pod: { id: pod.id, name: `${pod.namespace}/${pod.name}` },
    });
    moveTask(world, task, pod.obstacle ? "Init" : "Submit", pod.obstacle);
    this.#tasks.set(pod.id, task);
    return task;
  }

  #newJob(pod: ObservedPod): ObservedJob {
    const { world, cluster } = this;
    const { key, name, kind, gangSize, ownerId } = pod.workload;
    const { namespace } = pod;
    const source = { cluster, namespace, kind, key, gangSize, ownerId };
    const definition = { spec: this.#specOf(pod), fromOwnMachine: false, source };
    const plan = { id: world.newJobId(), name, owner: `namespace:${namespace}`, definition, awaiting: [] };
    const job = new ObservedJob({ definition, record: { ...firstRecord(world, plan), cluster } });
    this.#jobs.set(key, job);
    world.jobs.add(job);
    noteJob(world, job, "Created");
    return job;
  }

  /** Its pods exist already, so a time limit above the queue's is cut to it and not refused. */
  #specOf({ workload: { queue, priority, gangSize, timeLimit } }: ObservedPod): JobSpec {
    const { catalog } = this.world.clusters;
    const limits = [
      timeLimit ?? catalog.inherited(queue, "defaultTimeLimit"),
      catalog.inherited(queue, "maxTimeLimit"),
    ];
    const [shortest] = limits
      .filter((limit) => limit !== undefined)
      .sort((a, b) => parseDuration(a) - parseDuration(b));
    return {
      queue,
      priority,
      gang: gangSize === undefined ? "none" : "hard",
      timeLimit: shortest,
      retries: 0,
      groups: [],
    };
  }
}
