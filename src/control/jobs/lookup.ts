import { type Actor, isNamespace } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { allIndexes, includes } from "../../model/indexes.ts";
import { parseNumber, TaskNumbers } from "../../model/job-numbers.ts";
import { quote } from "../../model/wording.ts";
import type { Detail } from "../../store/job-rows.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";
import { describeTasks } from "./indexes.ts";
import type { Jobs } from "./jobs.ts";

/** What a number means. */
export interface Numbered {
  readonly job: StoredJob;
  /** The task that has this number, or that `NUMBER_INDEX` names. */
  readonly task?: { readonly group: string; readonly index: number };
  /** It is the job's own number. With `indexes` its first task has that too, but only where a task is asked for. */
  readonly isJob: boolean;
}

/**
 * Finds jobs, live or ended. One that has not ended is the live object, so it is current however long it is kept. One
 * that has ended comes in the given detail.
 */
export class JobLookup {
  constructor(
    private readonly deps: Pick<Kernel, "committer" | "history"> & { readonly jobs: Jobs },
    private readonly detail: Detail = "whole",
  ) {}

  in(detail: Detail): JobLookup {
    return new JobLookup(this.deps, detail);
  }

  async byId(id: string): Promise<StoredJob | undefined> {
    return this.deps.jobs.get(id) ?? (await this.deps.history.jobsById([id], this.detail))[0];
  }

  /** The actor's newest job of that name. */
  async byName(actor: Actor, name: string): Promise<StoredJob | undefined> {
    const [newest] = await this.deps.history.jobs({ owner: actor.user, name, limit: 1 }, "outline");
    return newest && this.byId(newest.record.id);
  }

  /** Takes `NUMBER` or `NUMBER_INDEX`. The job is as it was stored, and may be an outline. */
  async byNumber(reference: string): Promise<Numbered | undefined> {
    const { committer, history, jobs } = this.deps;
    const given = parseNumber(reference);
    if (!given) return undefined;
    await committer.storeDeferred();
    const [job] = await history.jobs({ numbers: [given.number], withoutSwarms: true, limit: 1 }, "outline");
    if (!job) return undefined;
    const { name, number } = job.record;
    const spec = jobs.workloads.wholeSpec(job);
    const [{ name: group = "" } = {}, second] = spec.groups;
    if (given.index === undefined) {
      const index = new TaskNumbers(number, spec).indexOf(given.number);
      return { job, task: index === undefined ? undefined : { group, index }, isJob: number === given.number };
    }
    if (number !== given.number) return undefined;
    if (second) throw new MusterError("NotFound", `job ${name} has several groups, so ${reference} names no one task`);
    if (includes(allIndexes(spec, 0), given.index)) return { job, task: { group, index: given.index }, isJob: false };
    throw new MusterError("NotFound", `job ${name} has no task of index ${given.index}, only ${describeTasks(spec)}`);
  }

  /** It throws for a number that means one task, so that nothing which is meant for a task is done to its whole job. */
  async find(actor: Actor, reference: string): Promise<StoredJob | undefined> {
    const named = (await this.byId(reference)) ?? (await this.byName(actor, reference));
    const numbered = named ? undefined : await this.byNumber(reference);
    if (!numbered) return named;
    const { job, task, isJob } = numbered;
    const { id, name } = job.record;
    if (isJob) return this.byId(id);
    const meaning = `${reference} is only the task ${task?.group}-${task?.index} of job ${name}`;
    throw new MusterError("NamesTask", `${meaning}, and this takes a whole job; for all of that job, write ${id}`);
  }

  async require(actor: Actor, reference: string): Promise<StoredJob> {
    const job =
      (await this.find(actor, reference)) ??
      this.deps.jobs.workloads.find(reference) ??
      (await this.#unowned(reference));
    if (job) return job;
    const kind = parseNumber(reference) ? "number" : "id";
    throw new MusterError("NotFound", `no job has the ${kind} ${quote(reference)}, and none of yours has that name`);
  }

  /** Jobs that come from a cluster or a host are nobody's own, so anyone may name them. */
  async #unowned(name: string): Promise<StoredJob | undefined> {
    const { committer, history, jobs } = this.deps;
    // Their records are written behind.
    await committer.storeDeferred();
    for await (const batch of history.scanJobs({ name, limit: 100 }, "outline")) {
      const newest = batch.find((job) => jobs.workloads.of(job).isPublic ?? isNamespace({ user: job.record.owner }));
      if (newest) return this.byId(newest.record.id);
    }
    return undefined;
  }
}
