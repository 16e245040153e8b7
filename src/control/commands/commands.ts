import type { NodeChange } from "../../executors/contract.ts";
import type { ExecQuery } from "../../model/schemas/exec.ts";
import type { Job, ValidJob } from "../../model/schemas/job.ts";
import type { Node } from "../../model/schemas/node.ts";
import type { Applied, Deletion, Forecast } from "../../model/schemas/requests.ts";
import type { Swarm } from "../../model/schemas/swarm.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import type { Remains, StoredJob } from "../../store/records.ts";
import { requireAdmin, requireManager } from "../access/permissions.ts";
import { remainsOf } from "../jobs/erase.ts";
import { requireCluster, requireJob, requireNode } from "../jobs/lookup.ts";
import { scaleJob } from "../planning/update-job.ts";
import { viewCluster, viewNode, viewQueue } from "../reads/catalog-views.ts";
import { viewJob } from "../reads/job-views.ts";
import type { LiveSwarm } from "../workloads/swarm/live-swarm.ts";
import { deleteSwarm, requireSwarm, scaleSwarm } from "../workloads/swarm/requests/actions.ts";
import { viewSwarm } from "../workloads/swarm/requests/view.ts";
import type { Actor, World } from "../world.ts";
import { cancel, kill, refuseIfSwarm, resume, suspend } from "./actions.ts";
import { type Application, apply, updateJob } from "./apply.ts";
import { changeNode } from "./change-node.ts";
import { deleteCluster, deleteJob, deleteQueue, discardFiles } from "./delete.ts";
import { type Exec, openExec } from "./exec.ts";
import { forecast } from "./forecast.ts";
import { type RetryRequest, retry } from "./retry.ts";
import { type Submission, submit } from "./submit.ts";
import { describeApplied, titleOf } from "./titles.ts";

/** Every change that can be asked for. Each answers only once it is stored, with its entry in the audit trail. */
export class Commands {
  readonly #lock = new KeyedLock();

  constructor(private readonly world: World) {}

  async submit(actor: Actor, submission: Submission): Promise<Job[]> {
    const key = submission.idempotencyKey;
    const work = (): Promise<StoredJob[]> => this.world.ledger.durably(() => submit(this.world, actor, submission));
    const jobs = await (key === undefined ? work() : this.#lock.run(JSON.stringify([actor.user, key]), work));
    return jobs.map((job) => viewJob(this.world, actor, job));
  }

  forecast(actor: Actor, submission: Submission): Promise<Forecast[]> {
    return forecast(this.world, actor, submission);
  }

  apply(actor: Actor, application: Application): Promise<Applied[]> {
    const { world } = this;
    return this.#lock.run("declare", async () => {
      const outcomes = await this.world.ledger.durably(async () => {
        const before = world.clusters.catalog.copy();
        const applied = await apply(world, actor, application);
        const { objects, detail } = describeApplied(applied, before, world.clusters.catalog);
        if (objects.length > 0) world.audit.record(actor, objects, detail);
        return applied;
      });
      return outcomes.map(({ manifest, result, job, swarm }) => {
        const { kind, metadata } = manifest;
        const isShared = kind === "Link" || kind === "Dataset" || kind === "Grant";
        if (isShared && world.parties) return { result, object: world.parties.view(actor, manifest) };
        if (swarm) return { result, object: viewSwarm(world, actor, swarm) };
        if (job) return { result, object: viewJob(world, actor, job) };
        const { name } = metadata;
        return {
          result,
          object: kind === "Queue" ? viewQueue(world, name) : viewCluster(world, requireCluster(world, name)),
        };
      });
    });
  }

  update(actor: Actor, reference: string, manifest: ValidJob): Promise<Job> {
    return this.#act(actor, reference, (job) => updateJob(this.world, actor, job, manifest));
  }

  cancel(actor: Actor, reference: string, force: boolean): Promise<Job> {
    return this.#act(actor, reference, (job) => cancel(this.world, actor, job, force));
  }

  suspend(actor: Actor, reference: string): Promise<Job> {
    return this.#act(actor, reference, (job) => suspend(this.world, actor, job));
  }

  resume(actor: Actor, reference: string): Promise<Job> {
    return this.#act(actor, reference, (job) => resume(this.world, actor, job));
  }

  kill(actor: Actor, reference: string, task: string, force = false): Promise<Job> {
    return this.#act(actor, reference, (job) => kill(this.world, actor, job, task, force), "swarms too");
  }

  scaleJob(actor: Actor, reference: string, size: { replicas: number; group?: string }): Promise<Job> {
    return this.#act(actor, reference, (job) => scaleJob(this.world, actor, job, size));
  }

  async scaleSwarm(actor: Actor, name: string, replicas: number): Promise<Swarm> {
    const swarm = this.#managedSwarm(actor, name, "scale");
    await this.#audited(actor, `Swarm/${swarm.name}`, () => scaleSwarm(this.world, actor, swarm, replicas));
    return viewSwarm(this.world, actor, swarm);
  }

  async deleteSwarm(actor: Actor, name: string, force: boolean): Promise<Deletion> {
    const swarm = this.#managedSwarm(actor, name, "delete");
    const remove = async (): Promise<void> => {
      deleteSwarm(this.world, actor, swarm, force);
      this.world.audit.record(actor, [`Swarm/${swarm.name}`]);
    };
    await this.world.ledger.freeing(remove, () => discardFiles(this.world, remainsOf(swarm.job.record)));
    return { kind: "Swarm", name: swarm.name, deleted: swarm.job.record.finishedAtMs !== undefined };
  }

  async exec(actor: Actor, reference: string, query: ExecQuery): Promise<Exec> {
    return openExec(this.world, actor, await requireJob(this.world, actor, reference), query);
  }

  async retry(actor: Actor, job: string, options: Omit<RetryRequest, "job"> = {}): Promise<Job[]> {
    const { world } = this;
    const jobs = await world.jobs.lockEnded(() => world.ledger.durably(() => retry(world, actor, { ...options, job })));
    return jobs.map((job) => viewJob(world, actor, job));
  }

  async deleteJob(actor: Actor, reference: string, force: boolean): Promise<Deletion> {
    const { world } = this;
    let remains: readonly Remains[] = [];
    const remove = async (job: StoredJob): Promise<void> => {
      remains = await deleteJob(world, actor, job, force);
    };
    const deleted = await world.jobs.lockEnded(() =>
      world.ledger.freeing(
        () => this.#change(actor, reference, remove),
        () => discardFiles(world, remains),
      ),
    );
    const { metadata, status } = viewJob(this.world, actor, deleted);
    return { kind: "Job", name: metadata.name, id: metadata.id, deleted: status.finishedAt !== undefined };
  }

  async deleteQueue(actor: Actor, name: string, force: boolean): Promise<Deletion> {
    requireAdmin(actor, "delete a queue");
    await this.#lock.run("declare", () =>
      this.#audited(actor, `Queue/${name}`, () => deleteQueue(this.world, name, force)),
    );
    return { kind: "Queue", name, deleted: !this.world.clusters.catalog.queues.has(name) };
  }

  async deleteCluster(actor: Actor, name: string, force: boolean): Promise<Deletion> {
    requireAdmin(actor, "delete a cluster");
    await this.#lock.run("declare", () =>
      this.#audited(actor, `Cluster/${name}`, () => deleteCluster(this.world, name, force)),
    );
    return { kind: "Cluster", name, deleted: true };
  }

  /** The change is the cluster's to keep. */
  async changeNode(actor: Actor, reference: string, change: NodeChange): Promise<Node> {
    requireAdmin(actor, "change a node");
    const { link, node } = requireNode(this.world, reference);
    const { name } = node.description;
    await this.#audited(actor, `Node/${link.name}/${name}`, () => changeNode(this.world, link, name, change));
    return viewNode(this.world, link.name, link.nodes.known.get(name) ?? node);
  }

  async #act(actor: Actor, reference: string, act: (job: StoredJob) => void, on?: "swarms too"): Promise<Job> {
    return viewJob(this.world, actor, await this.world.ledger.durably(() => this.#change(actor, reference, act, on)));
  }

  async #change(
    actor: Actor,
    reference: string,
    act: (job: StoredJob) => void | Promise<void>,
    on?: "swarms too",
  ): Promise<StoredJob> {
    const job = await requireJob(this.world, actor, reference);
    requireManager(this.world.clusters.catalog, actor, job.record, "change it");
    if (!on) refuseIfSwarm(job);
    await act(job);
    this.world.audit.record(actor, [titleOf(job)]);
    return job;
  }

  #managedSwarm(actor: Actor, name: string, verb: string): LiveSwarm {
    const swarm = requireSwarm(this.world, name);
    requireManager(this.world.clusters.catalog, actor, swarm.job.record, `${verb} it`);
    this.world.declared.refuseIfOwned(swarm, verb);
    return swarm;
  }

  #audited(actor: Actor, object: string, change: () => void | Promise<void>): Promise<void> {
    return this.world.ledger.durably(async () => {
      await change();
      this.world.audit.record(actor, [object]);
    });
  }
}
