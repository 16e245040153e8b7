import { type Actor, partyActor } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import type { Output } from "../../executors/contract.ts";
import type { Offer, Report } from "../../model/schemas/joint.ts";
import type { Swarm, ValidSwarm } from "../../model/schemas/swarm.ts";
import { swarmJobName } from "../../model/swarm-names.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { PartOrigin, PartRecord } from "../../store/joint-records.ts";
import type { JobDefinition, JobRecord } from "../../store/records.ts";
import type { Catalog } from "../clusters/index.ts";
import type { JobLookup } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Part, RemoteTask, SharedSwarm } from "../parties/index.ts";
import { readTaskLog } from "../reads/index.ts";
import { detach, firstPart, hear, JointJob, type StoredJointJob } from "../workloads/joint/index.ts";
import {
  admitSwarm,
  deleteSwarm,
  type PlanningDeps,
  planSwarmUpdate,
  type Swarms,
  viewSwarm,
} from "../workloads/swarm/index.ts";

interface SharedWorkDeps extends PlanningDeps, Pick<Kernel, "committer" | "history"> {
  readonly catalog: Catalog;
  readonly lookup: JobLookup;
  readonly swarms: Swarms;
}

/** A host's job, as a member is to run it. */
interface PartOffer extends Pick<PartRecord, "order" | "grants"> {
  readonly origin: PartOrigin;
  readonly name: string;
  readonly ranks: Offer["ranks"];
  readonly definition: Omit<JobDefinition, "kind">;
  /** Work that cannot run here still becomes a job, which is rejected for this reason, for users here to see. */
  readonly refusal?: Reason;
}

/** All that federation may do to jobs and swarms. */
export class SharedWork {
  constructor(private readonly deps: SharedWorkDeps) {}

  newId(): string {
    return this.deps.jobs.newId();
  }

  /** Has a job or a swarm reconciled, since something about its parties has changed. */
  touch(id: string): void {
    this.deps.jobs.get(id)?.touch();
  }

  async jobWithId(id: string): Promise<Pick<JobRecord, "startedAtMs"> | undefined> {
    return (await this.deps.lookup.byId(id))?.record;
  }

  hear(party: string, id: string, report: Report): void {
    hear(this.deps.committer, this.deps.jobs.get(id), party, report);
  }

  parts(): Part[] {
    return [...this.deps.jobs.all()]
      .filter((job) => job instanceof JointJob)
      .filter(({ definition }) => definition.part);
  }

  createPart({ origin, name, ranks, definition: admitted, order, grants, refusal }: PartOffer): Part {
    const definition = { ...admitted, kind: "part", ranks, part: origin };
    const plan = { id: this.newId(), name, owner: partyActor(origin.host).user, definition, awaiting: [] };
    const job = this.deps.jobs.create(plan) as JointJob;
    job.update({ part: { ...firstPart(order), grants } });
    if (refusal) job.transition("Reject", refusal);
    return job;
  }

  /** Called when the host has ended the job, or is no longer linked. */
  detachPart({ id }: Part, why: Reason): void {
    const job = this.deps.jobs.get(id);
    if (job instanceof JointJob) detach(job, why);
  }

  /** Finds a task of one of this host's parts. Its log is absent while its cluster cannot be read. */
  async taskOfPart(
    { host, hostKey }: { host: string; hostKey: string | undefined },
    { job, task: name, attempt }: RemoteTask,
    { follow, signal }: { follow: boolean; signal: AbortSignal },
  ): Promise<{ readonly log?: AsyncIterable<Output> } | undefined> {
    const { lookup, history, clusters, jobs } = this.deps;
    const stored: StoredJointJob | undefined = await lookup.byId(job);
    const origin = stored?.definition.part;
    const isTheirs = origin?.host === host && origin.hostKey === hostKey;
    const [task] = isTheirs ? await history.tasksById([`${job}-${name}-${attempt}`]) : [];
    if (!task) return undefined;
    const executor = clusters.get(task.cluster)?.executor;
    const options = { follow: follow && jobs.tasks.has(task.id), signal };
    return { log: executor?.logs && readTaskLog({ jobs, history }, executor.logs.bind(executor), task, options) };
  }

  /** Finds a swarm by its id or its name. */
  swarm(reference: string): SharedSwarm | undefined {
    return this.deps.swarms.find(reference);
  }

  statusOf({ id }: SharedSwarm, actor: Actor): Swarm["status"] {
    return viewSwarm(this.deps, actor, this.deps.swarms.require(id), true).status;
  }

  /** Throws unless the swarm could run here. */
  checkSwarm(actor: Actor, manifest: ValidSwarm): JobDefinition {
    return admitSwarm(this.deps, this.deps.catalog, manifest, { actor });
  }

  createSwarm(actor: Actor, manifest: ValidSwarm): SharedSwarm {
    const definition = this.checkSwarm(actor, manifest);
    const name = swarmJobName(manifest.metadata.name);
    const job = this.deps.jobs.create({ id: this.newId(), name, owner: actor.user, definition, awaiting: [] });
    return this.deps.swarms.create(job, manifest);
  }

  updateSwarm(actor: Actor, { id }: SharedSwarm, manifest: ValidSwarm): void {
    planSwarmUpdate(this.deps, this.deps.catalog, this.deps.swarms.require(id), manifest, { actor })?.();
  }

  deleteSwarm(actor: Actor, { id }: SharedSwarm): void {
    deleteSwarm(this.deps.jobs, actor, this.deps.swarms.require(id), false);
  }
}

/** What control gives to the implementation of `Parties`. */
export interface PartyServices extends Pick<Kernel, "clock" | "log" | "committer"> {
  readonly audit: Audit;
  readonly catalog: Catalog;
  readonly work: SharedWork;
}
