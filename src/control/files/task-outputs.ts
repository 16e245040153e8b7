import type { TaskFiles } from "../../executors/contract.ts";
import type { TaskRecord } from "../../store/records.ts";
import type { Clusters, Connection, Operation } from "../clusters/index.ts";
import { type Jobs, type LiveJob, type LiveTask, outputSourceOf, taskName, workspaceOf } from "../jobs/index.ts";
import type { FileDeps } from "./chunk-store.ts";
import { OutputGatherer } from "./gather-outputs.ts";
import type { Trees } from "./trees.ts";

/**
 * Saves tasks' outputs, and then lets their executors remove them. A task's end is recorded at once, as any other is. Its
 * job keeps a list of the tasks whose outputs are still to be saved, and does not end until that is empty.
 */
export class TaskOutputs implements Operation {
  readonly workers = 8;

  constructor(
    private readonly deps: FileDeps & { readonly jobs: Jobs; readonly clusters: Clusters },
    private readonly trees: Trees,
  ) {}

  /** Call this before the task's end is applied, so that its job cannot end first. */
  owe({ job, record }: LiveTask): void {
    const { id, cluster = "", startedAtMs, outputs } = record;
    if (!job.spec.outputs?.length || startedAtMs === undefined || outputs || !isWanted(job)) return;
    job.update({ saving: { ...job.record.saving, [id]: cluster } });
    this.ready(cluster, id);
  }

  ready(cluster: string, taskId: string): void {
    this.deps.clusters.afterCommit(cluster, this, taskId);
  }

  /** An executor says nothing of outputs that it has lost, so all that are owed are asked for again. */
  resume(cluster: string): void {
    for (const { record } of this.deps.jobs.all()) {
      for (const [id, where] of Object.entries(record.saving ?? {})) if (where === cluster) this.ready(cluster, id);
    }
  }

  async run(id: string, { executor: { files } }: Connection): Promise<void> {
    const { jobs, history, committer } = this.deps;
    const job = jobs.get(id.slice(0, id.indexOf("-")));
    if (files && job?.spec.outputs?.length && isWanted(job)) {
      await committer.catchUp();
      const record = jobs.tasks.get(id)?.record ?? (await history.tasksById([id]))[0];
      if (record && !record.outputs) await this.#save(files, job, record);
    }
    await committer.durably(() => job && settle(job, id));
    await files?.release(id);
  }

  failed(id: string, message: string): void {
    const job = this.deps.jobs.get(id.slice(0, id.indexOf("-")));
    job?.update({ savingFault: message });
  }

  async #save(files: TaskFiles, job: LiveJob, record: TaskRecord): Promise<void> {
    const { committer, clock, fileLimits, jobs } = this.deps;
    const { owner } = job.record;
    const { id, arrival } = record;
    await this.trees.writing(owner, async (writer) => {
      const gatherer = new OutputGatherer(writer, (path) => files.read(id, path), fileLimits.outputs);
      await gatherer.gather(workspaceOf(job.spec, record.parameters)?.outputs ?? []);
      const { builder, missing, faults } = gatherer;
      const tree = {
        id,
        source: outputSourceOf(job.record, job.definition).source,
        task: { job: job.id, name: taskName(record), arrival },
      };
      const add = await this.trees.prepare(writer, tree, builder.entries);
      await committer.durably(() => {
        // The job may have been given up by force meanwhile, and even deleted.
        if (!isWanted(job)) return;
        const hasRun = record.startedAtMs !== undefined;
        const fault = (hasRun ? [...missing, ...faults] : faults).join("; ") || undefined;
        add(clock.now());
        jobs.amendTask(record, { outputs: { files: builder.files.length, bytes: builder.bytes, fault } });
        // In a gang it is usual that only the first task writes anything.
        const isFirst = record.index === 0 && record.group === job.group(0).name;
        // An attempt that did not succeed is not expected to have written them.
        if (faults.length > 0 || (fault && record.state === "Completed" && (job.isArray || isFirst)))
          job.update({ outputFault: job.record.outputFault ?? `${taskName(record)}: ${fault}` });
        settle(job, id);
      });
    });
  }
}

function isWanted({ record }: LiveJob): boolean {
  return record.finishedAtMs === undefined && !record.deleteWhenDone;
}

function settle(job: LiveJob, id: string): void {
  const { [id]: cluster, ...rest } = job.record.saving ?? {};
  if (cluster !== undefined)
    job.update({ saving: Object.keys(rest).length > 0 ? rest : undefined, savingFault: undefined });
}
