import type { ObjectChange, ObjectRefusal } from "../../../../executors/pods.ts";
import type { Connection, Operation } from "../../../clusters/index.ts";
import { failJob, type Jobs, killJob } from "../../../jobs/index.ts";
import type { Kernel } from "../../../kernel/index.ts";
import { isObserved, type ObservedJob } from "../observed-job.ts";
import { endRequeue, noteRequeueChange, waitAgain } from "./requeue.ts";

/** What a cluster is to do to a job's objects. `find`: the job is ending, and its object may have been on its way. */
type Pending = "create" | "find" | ObjectChange;

export type Requeue = (job: ObservedJob, cause: string) => void;

function pendingFor(job: ObservedJob): Pending | undefined {
  const { leavesObjects, intent, objects, requeue } = job.record;
  const ofRequeue = requeue?.phase === "suspending" ? "preempt" : requeue?.phase === "resuming" ? "readmit" : undefined;
  if (!job.isEnding) return job.awaitsObject ? "create" : (intent ?? ofRequeue);
  if (leavesObjects) return undefined;
  if (job.awaitsObject) return "find";
  // The owners are not known until the cluster has been read.
  const mayBeActive = (job.objects?.activeOwners ?? objects ?? []).length > 0;
  return mayBeActive ? "stop" : undefined;
}

/** Has clusters make, stop, suspend and resume jobs' objects. Each operation is stored before it is asked for. */
export class OwnerOperations implements Operation {
  readonly workers = 16;

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler"> & { readonly jobs: Jobs },
    private readonly requeue?: Requeue,
  ) {}

  /** Sends the job's pending operation to its cluster. Returns whether there is one. */
  send(job: ObservedJob): boolean {
    if (job.source.name === undefined) return false;
    const name = pendingFor(job);
    const { cluster } = job;
    if (job.isEnding) this.#stopChildren(job);
    if (!name) job.operation = undefined;
    if (!name || !cluster) return false;
    if (job.operation?.name !== name && cluster.connection) {
      job.operation = { name, isDone: false };
      this.deps.committer.afterCommit(() => cluster.connection?.enqueue(this, job.id));
    }
    return true;
  }

  async run(id: string, connection: Connection): Promise<void> {
    const [job, actions] = [this.deps.jobs.get(id), connection.executor.objects];
    if (!actions || !isObserved(job) || job.record.finishedAtMs !== undefined) return;
    const [name, { operation }] = [pendingFor(job), job];
    if (!name || name !== operation?.name) return;
    const { object = {}, companions = [], timeLimit } = job.spec;
    const submission = {
      jobId: id,
      queue: job.record.queue,
      namespace: job.source.namespace,
      object,
      companions,
      timeLimit,
    };
    const owners = (name === "resume" ? job.objects?.resumableOwners : job.objects?.activeOwners) ?? [];
    let refusal: ObjectRefusal | undefined;
    if (name === "create") refusal = await actions.create(submission);
    else if (name === "find") await actions.find(submission);
    else for (const { ref } of owners) refusal = (await actions.change(ref, name)) ?? refusal;
    if (connection.isClosed || pendingFor(job) !== name) return;
    if (refusal) return this.#refused(job, name, refusal);
    operation.isDone = true;
    if (name === "preempt" || name === "readmit") {
      job.operation = undefined;
      noteRequeueChange(job);
    }
    // An owner that is active once its stop has been seen was set going again, and that is another job.
    if (name === "stop" && job.objects?.activeOwners.length) job.update({ leavesObjects: true });
    // If the job still awaits its object, there is none, or it was deleted as soon as it was made.
    job.update({ objects: job.record.objects ?? [] });
    job.touch();
  }

  /** A Workflow or a schedule that is stopped leaves the objects that it has made, and they would go on. */
  #stopChildren({ record: { children = [], leavesObjects, name }, objects, source }: ObservedJob): void {
    if (leavesObjects || !objects?.activeOwners.length) return;
    for (const child of children.map((id) => this.deps.jobs.get(id))) {
      if (!isObserved(child) || child.isEnding || child.record.finishedAtMs !== undefined) continue;
      killJob(child, { reason: "ParentStopped", message: `its ${source.kind}, ${name}, was stopped` });
    }
  }

  #refused(job: ObservedJob, name: Pending, { type, message }: ObjectRefusal): void {
    const verb = name === "preempt" ? "suspend" : name === "readmit" ? "resume" : name;
    const why = `cannot ${verb} its ${job.source.kind}: ${message}`;
    if (name === "create" && type === "refused") return this.requeue?.(job, why);
    if (name === "create") {
      job.update({ objects: [] });
      failJob(job, { reason: "CannotStart", message: why });
    } else if (name === "stop") {
      job.update({ leavesObjects: true });
      job.note("Refused", { reason: job.record.reason, message: `${job.record.message}; ${why}` });
    } else if (name === "readmit" && type === "refused") {
      job.operation = undefined;
      waitAgain(this.deps.scheduler, job, why);
    } else {
      job.operation = undefined;
      endRequeue(this.deps.scheduler, job);
      job.update({ intent: undefined });
      job.note("Refused", { reason: "ClusterRefused", message: why });
    }
  }
}
