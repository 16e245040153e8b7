import type { NodeChange } from "../../executors/contract.ts";
import type { Job, ValidJob } from "../../model/schemas/job.ts";
import type { Node } from "../../model/schemas/node.ts";
import type { Applied, Deletion, Forecast } from "../../model/schemas/requests.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import type { StoredJob } from "../../store/records.ts";
import { requireCluster, requireJob, requireNode } from "../lookup.ts";
import { viewCluster, viewNode, viewQueue } from "../reads/catalog-views.ts";
import { viewJob } from "../reads/job-views.ts";
import type { Actor, World } from "../world.ts";
import { cancel, kill, resume, suspend } from "./actions.ts";
import { type Application, apply, updateJob } from "./apply.ts";
import { changeNode } from "./change-node.ts";
import { deleteCluster, deleteJob, deleteQueue } from "./delete.ts";
import { forecast } from "./forecast.ts";
import { retry } from "./retry.ts";
import { type Submission, submit } from "./submit.ts";

/** Every change that can be asked for. Each answers only once it is stored. */
export class Commands {
  readonly #lock = new KeyedLock();

  constructor(private readonly world: World) {}

  async submit(actor: Actor, submission: Submission): Promise<Job[]> {
    const key = submission.idempotencyKey;
    const work = (): Promise<StoredJob[]> => this.#durably(() => submit(this.world, actor, submission));
    const jobs = await (key === undefined ? work() : this.#lock.run(JSON.stringify([actor.user, key]), work));
    return jobs.map((job) => viewJob(this.world, actor, job));
  }

  forecast(actor: Actor, submission: Submission): Promise<Forecast[]> {
    return forecast(this.world, actor, submission);
  }

  apply(actor: Actor, application: Application): Promise<Applied[]> {
    const { world } = this;
    return this.#lock.run("declare", async () => {
      const outcomes = await this.#durably(() => apply(world, actor, application));
      return outcomes.map(({ manifest: { kind, metadata }, result, job }) => {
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
    return this.#act(actor, reference, (job) => updateJob(this.world, job, manifest));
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

  kill(actor: Actor, reference: string, task: string): Promise<Job> {
    return this.#act(actor, reference, (job) => kill(this.world, actor, job, task));
  }

  async retry(actor: Actor, reference: string): Promise<Job[]> {
    const { world } = this;
    const jobs = await this.#durably(async () => retry(world, actor, await requireJob(world, actor, reference)));
    return jobs.map((job) => viewJob(world, actor, job));
  }

  async deleteJob(actor: Actor, reference: string, force: boolean): Promise<Deletion> {
    const { metadata, status } = await this.#act(actor, reference, (job) => deleteJob(this.world, actor, job, force));
    return { kind: "Job", name: metadata.name, id: metadata.id, deleted: status.finishedAt !== undefined };
  }

  async deleteQueue(name: string, force: boolean): Promise<Deletion> {
    await this.#lock.run("declare", () => this.#durably(() => deleteQueue(this.world, name, force)));
    return { kind: "Queue", name, deleted: !this.world.clusters.catalog.queues.has(name) };
  }

  async deleteCluster(name: string, force: boolean): Promise<Deletion> {
    await this.#lock.run("declare", () => this.#durably(() => deleteCluster(this.world, name, force)));
    return { kind: "Cluster", name, deleted: true };
  }

  /** The change is the cluster's to keep. */
  async changeNode(reference: string, change: NodeChange): Promise<Node> {
    const { link, node } = requireNode(this.world, reference);
    await changeNode(this.world, link, node.description.name, change);
    return viewNode(this.world, link.name, link.nodes.known.get(node.description.name) ?? node);
  }

  async #act(actor: Actor, reference: string, act: (job: StoredJob) => void): Promise<Job> {
    const acted = await this.#durably(async () => {
      const job = await requireJob(this.world, actor, reference);
      act(job);
      return job;
    });
    return viewJob(this.world, actor, acted);
  }

  async #durably<Result>(change: () => Result | Promise<Result>): Promise<Result> {
    const { ledger } = this.world;
    if (ledger.failure) throw ledger.failure;
    const result = await change();
    await ledger.flush();
    return result;
  }
}
