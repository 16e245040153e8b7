import { type Actor, isNamespace } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { quote } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Jobs } from "./jobs.ts";

/** Finds jobs, live or ended. One that has not ended is the live object, so it is current however long it is kept. */
export class JobLookup {
  constructor(private readonly deps: Pick<Kernel, "committer" | "history"> & { readonly jobs: Jobs }) {}

  async byId(id: string): Promise<StoredJob | undefined> {
    return this.deps.jobs.get(id) ?? (await this.deps.history.jobsById([id]))[0];
  }

  /** The actor's newest job of that name. */
  async byName(actor: Actor, name: string): Promise<StoredJob | undefined> {
    const [newest] = await this.deps.history.jobs({ owner: actor.user, name, limit: 1 });
    // It may have ended since that was read.
    return newest && (newest.record.finishedAtMs === undefined ? this.byId(newest.record.id) : newest);
  }

  async find(actor: Actor, reference: string): Promise<StoredJob | undefined> {
    return (await this.byId(reference)) ?? (await this.byName(actor, reference));
  }

  async require(actor: Actor, reference: string): Promise<StoredJob> {
    const job =
      (await this.find(actor, reference)) ??
      this.deps.jobs.workloads.find(reference) ??
      (await this.#unowned(reference));
    if (job) return job;
    throw new MusterError("NotFound", `no job has the id ${quote(reference)}, and none of yours has that name`);
  }

  /** Jobs that come from a cluster or a host are nobody's own, so anyone may name them. */
  async #unowned(name: string): Promise<StoredJob | undefined> {
    const { committer, history, jobs } = this.deps;
    // Their records are written behind.
    await committer.catchUp();
    const newest = (await history.jobs({ name, limit: 100 })).find(
      (job) => jobs.workloads.of(job).isPublic ?? isNamespace({ user: job.record.owner }),
    );
    return newest && this.byId(newest.record.id);
  }
}
