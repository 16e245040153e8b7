import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { NodeChange } from "../../executors/contract.ts";
import type { FileEntries, FileEntry } from "../../model/files.ts";
import type { Allowed } from "../../model/schemas/allowed.ts";
import type { ExecQuery, PortQuery } from "../../model/schemas/exec.ts";
import type { TaskFilesQuery, TaskUploadQuery } from "../../model/schemas/files.ts";
import type { Job, ValidJob } from "../../model/schemas/job.ts";
import type { KillRequest, ValidChange } from "../../model/schemas/job-change.ts";
import type { AllowedOnNode, Node } from "../../model/schemas/node.ts";
import type { Applied, Deletion, Forecast } from "../../model/schemas/requests.ts";
import type { Swarm } from "../../model/schemas/swarm.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import { inSlices } from "../../runtime/slices.ts";
import { endingWith, mapInSteps, type Steps } from "../../runtime/steps.ts";
import type { Remains, StoredJob } from "../../store/records.ts";
import { requireManager } from "../access/index.ts";
import { remainsOf } from "../jobs/index.ts";
import { changeJob, findJobs, scaleJob } from "../planning/index.ts";
import { type ViewDeps, viewCluster, viewJob, viewNode, viewQueue } from "../reads/index.ts";
import type { Restore } from "../restore/index.ts";
import { deleteSwarm, type LiveSwarm, scaleSwarm, viewSwarm } from "../workloads/swarm/index.ts";
import { kill, planCancel, planResume, planSuspend } from "./actions.ts";
import { allowedOnJob, allowedOnSwarm } from "./allowed.ts";
import { type Application, type ApplyDeps, apply, updateJob } from "./apply.ts";
import { cancelTasks } from "./cancel-tasks.ts";
import { allowedOnNode, changeNode, type NodeDeps } from "./change-node.ts";
import { copyFromTask, copyIntoTask } from "./copy.ts";
import { type DeleteDeps, deleteCluster, deleteJob, deleteQueue, discardFiles } from "./delete.ts";
import { type Exec, openExec } from "./exec.ts";
import type { ExecDeps } from "./exec-entry.ts";
import { forecast } from "./forecast.ts";
import { planHold, planRelease } from "./hold.ts";
import { openPortForward, type PortForward } from "./port-forward.ts";
import { type RetryDeps, type RetryRequest, retry } from "./retry.ts";
import { type Submission, type SubmitDeps, submit } from "./submit.ts";

type CommandsDeps = ApplyDeps &
  SubmitDeps &
  RetryDeps &
  DeleteDeps &
  ExecDeps &
  NodeDeps &
  ViewDeps & { readonly restore: Restore };

/** Changes a job, or returns the steps of a change that may be long. */
type Act = (job: StoredJob) => void | Promise<void> | Steps;

/** The changes that users can request. Each returns only once it is stored, with its entry in the audit trail. */
export class Commands {
  readonly #lock = new KeyedLock();

  constructor(private readonly deps: CommandsDeps) {}

  async submit(actor: Actor, submission: Submission): Promise<Job[]> {
    const key = submission.idempotencyKey;
    const work = (): Promise<StoredJob[]> => this.deps.committer.durably(() => submit(this.deps, actor, submission));
    const jobs = await (key === undefined ? work() : this.#lock.run(JSON.stringify([actor.user, key]), work));
    return this.#viewNew(actor, jobs);
  }

  forecast(actor: Actor, submission: Submission): Promise<Forecast[]> {
    return forecast(this.deps, actor, submission);
  }

  apply(actor: Actor, application: Application): Promise<Applied[]> {
    const { deps } = this;
    return this.#lock.run("declare", async () => {
      const outcomes = await deps.committer.durably(() => apply(deps, actor, application));
      await this.#untilReconciled(outcomes.flatMap(({ job }) => job ?? []));
      const views = mapInSteps(outcomes, ({ manifest, result, job, swarm }): Applied => {
        const { kind, metadata } = manifest;
        const isShared = kind === "Link" || kind === "Dataset" || kind === "Grant";
        const shared = isShared && deps.parties()?.view(actor, manifest);
        if (shared) return { result, object: shared };
        if (swarm) return { result, object: viewSwarm(deps, actor, swarm) };
        if (job) return { result, object: viewJob(deps, actor, job) };
        if (kind === "Queue") return { result, object: viewQueue(deps, metadata.name) };
        return { result, object: viewCluster(deps.catalog, deps.clusters.require(metadata.name)) };
      });
      return inSlices(deps.clock, views);
    });
  }

  /** Says what the actor could do to the job just now, if their role let them change things. */
  async allowedOnJob(actor: Actor, reference: string): Promise<Allowed> {
    return allowedOnJob(this.deps, actor, await this.deps.lookup.require(actor, reference));
  }

  allowedOnSwarm(actor: Actor, name: string): Allowed {
    return allowedOnSwarm(this.deps, actor, this.deps.swarms.require(name));
  }

  update(actor: Actor, reference: string, manifest: ValidJob): Promise<Job> {
    return this.#act(actor, reference, (job) => updateJob(this.deps, actor, job, manifest));
  }

  changeJob(actor: Actor, reference: string, change: ValidChange): Promise<Job> {
    return this.#act(actor, reference, async (job) => {
      const predecessors = await findJobs(this.deps, actor, change.after?.map((each) => each.job) ?? []);
      await this.deps.committer.longChanges.between(() => changeJob(this.deps, job, { actor, change, predecessors }));
    });
  }

  cancel(actor: Actor, reference: string, force: boolean): Promise<Job> {
    return this.#act(actor, reference, (job) => planCancel(this.deps.jobs, actor, job, force)?.());
  }

  cancelTasks(actor: Actor, reference: string, tasks: string): Promise<Job> {
    return this.#act(actor, reference, (job) => cancelTasks(this.deps.jobs, actor, job, tasks));
  }

  hold(actor: Actor, reference: string): Promise<Job> {
    return this.#act(actor, reference, (job) => planHold(this.deps.jobs, actor, job)?.());
  }

  release(actor: Actor, reference: string): Promise<Job> {
    return this.#act(actor, reference, (job) => planRelease(this.deps, actor, job)?.());
  }

  suspend(actor: Actor, reference: string): Promise<Job> {
    return this.#act(actor, reference, (job) => planSuspend(this.deps.jobs, actor, job)?.());
  }

  resume(actor: Actor, reference: string): Promise<Job> {
    return this.#act(actor, reference, (job) => planResume(this.deps, actor, job)?.());
  }

  kill(actor: Actor, reference: string, request: KillRequest): Promise<Job> {
    return this.#act(actor, reference, (job) => kill(this.deps.jobs, actor, job, request), "swarms too");
  }

  scaleJob(actor: Actor, reference: string, size: { replicas: number; group?: string }): Promise<Job> {
    return this.#act(actor, reference, (job) => scaleJob(this.deps, actor, job, size));
  }

  async scaleSwarm(actor: Actor, name: string, replicas: number): Promise<Swarm> {
    const swarm = this.#managedSwarm(actor, name, "scale");
    await this.#audited(actor, `Swarm/${swarm.name}`, () => scaleSwarm(this.deps, actor, swarm, replicas));
    return viewSwarm(this.deps, actor, swarm);
  }

  async deleteSwarm(actor: Actor, name: string, force: boolean, reason?: string): Promise<Deletion> {
    const swarm = this.#managedSwarm(actor, name, "delete");
    const remove = async (): Promise<void> => {
      if (!swarm.isBeingDeleted) swarm.parties?.stopCopy(actor, swarm, reason);
      deleteSwarm(this.deps.jobs, actor, swarm, force);
      this.deps.audit.record(actor, [`Swarm/${swarm.name}`]);
    };
    await this.deps.committer.freeing(remove, () => discardFiles(this.deps, remainsOf(swarm.job.record)));
    return { kind: "Swarm", name: swarm.name, deleted: swarm.job.record.finishedAtMs !== undefined };
  }

  async exec(actor: Actor, reference: string, query: ExecQuery): Promise<Exec> {
    return openExec(this.deps, actor, await this.deps.lookup.require(actor, reference), query);
  }

  async forwardPort(actor: Actor, reference: string, query: PortQuery): Promise<PortForward> {
    return openPortForward(this.deps, actor, await this.deps.lookup.require(actor, reference), query);
  }

  async *copyFromTask(actor: Actor, reference: string, query: TaskFilesQuery): AsyncGenerator<FileEntry> {
    yield* copyFromTask(this.deps, actor, await this.deps.lookup.require(actor, reference), query);
  }

  async copyIntoTask(actor: Actor, reference: string, query: TaskUploadQuery, entries: FileEntries): Promise<void> {
    return copyIntoTask(this.deps, actor, await this.deps.lookup.require(actor, reference), query, entries);
  }

  async retry(actor: Actor, job: string, options: Omit<RetryRequest, "job"> = {}): Promise<Job[]> {
    const { deps } = this;
    const jobs = await deps.jobs.lockEnded(() => deps.committer.durably(() => retry(deps, actor, { ...options, job })));
    return this.#viewNew(actor, jobs);
  }

  async deleteJob(actor: Actor, reference: string, force: boolean): Promise<Deletion> {
    const { deps } = this;
    let remains: readonly Remains[] = [];
    const remove = async (job: StoredJob): Promise<void> => {
      remains = await deleteJob(deps, actor, job, force);
    };
    const deleted = await deps.jobs.lockEnded(() =>
      deps.committer.freeing(
        () => this.#change(actor, reference, remove),
        () => discardFiles(deps, remains),
      ),
    );
    const { metadata, status } = viewJob(deps, actor, deleted);
    return { kind: "Job", name: metadata.name, id: metadata.id, deleted: status.finishedAt !== undefined };
  }

  async deleteQueue(actor: Actor, name: string, force: boolean): Promise<Deletion> {
    requireAdmin(actor, "delete a queue");
    await this.#lock.run("declare", () =>
      this.#audited(actor, `Queue/${name}`, () => deleteQueue(this.deps, name, force)),
    );
    return { kind: "Queue", name, deleted: !this.deps.catalog.queues.has(name) };
  }

  async deleteCluster(actor: Actor, name: string, force: boolean): Promise<Deletion> {
    requireAdmin(actor, "delete a cluster");
    await this.#lock.run("declare", () =>
      this.#audited(actor, `Cluster/${name}`, () => deleteCluster(this.deps, name, force)),
    );
    return { kind: "Cluster", name, deleted: true };
  }

  allowedOnNode(actor: Actor, reference: string): AllowedOnNode {
    const { cluster, node } = this.deps.clusters.requireNode(reference);
    return allowedOnNode(this.deps, actor, cluster, node);
  }

  async changeNode(actor: Actor, reference: string, change: NodeChange): Promise<Node> {
    requireAdmin(actor, "change a node");
    const { clusters, scheduler } = this.deps;
    const { cluster, node } = clusters.requireNode(reference);
    const { name } = node.description;
    await this.#audited(actor, `Node/${cluster.name}/${name}`, () => changeNode(this.deps, cluster, node, change));
    return viewNode(scheduler, cluster.name, cluster.nodes.known.get(name) ?? node);
  }

  async #viewNew(actor: Actor, jobs: readonly StoredJob[]): Promise<Job[]> {
    await this.#untilReconciled(jobs);
    const views = mapInSteps(jobs, (job) => viewJob(this.deps, actor, job));
    return inSlices(this.deps.clock, views);
  }

  /** The answer says which jobs were rejected, and it takes several turns to find that out for thousands. */
  async #untilReconciled(made: readonly StoredJob[]): Promise<void> {
    const { jobs, committer } = this.deps;
    for (const { record } of made) {
      const job = jobs.get(record.id);
      while (job && jobs.touched.isPutOff(job) && !committer.failure) await committer.flush().catch(() => undefined);
    }
  }

  async #act(actor: Actor, reference: string, act: Act, on?: "swarms too"): Promise<Job> {
    return viewJob(this.deps, actor, await this.deps.committer.durably(() => this.#change(actor, reference, act, on)));
  }

  async #change(actor: Actor, reference: string, act: Act, on?: "swarms too"): Promise<StoredJob> {
    const { lookup, catalog, jobs, audit, committer } = this.deps;
    const job = await lookup.require(actor, reference);
    requireManager(catalog, actor, job.record, "change it");
    if (!on) jobs.workloads.refuseIfUnlisted(job);
    const steps = await committer.longChanges.between(() => act(job));
    const record = (): void => audit.record(actor, [jobs.workloads.titleOf(job)]);
    if (steps) await committer.longChanges.make(endingWith(steps, record));
    else record();
    return job;
  }

  #managedSwarm(actor: Actor, name: string, verb: string): LiveSwarm {
    const swarm = this.deps.swarms.require(name);
    requireManager(this.deps.catalog, actor, swarm.job.record, `${verb} it`);
    this.deps.declared.refuseIfOwned(swarm, verb);
    return swarm;
  }

  #audited(actor: Actor, object: string, change: () => void | Promise<void>): Promise<void> {
    return this.deps.committer.durably(async () => {
      await this.deps.committer.longChanges.between(change);
      this.deps.audit.record(actor, [object]);
    });
  }
}
