import { MusterError, messageOf } from "../../model/errors.ts";
import { entryPath, type FileEntry, foldersAbove } from "../../model/files.ts";
import { snapshotOf } from "../../model/schemas/files.ts";
import { fillIn } from "../../model/sweep/placeholders.ts";
import type { Connection, Operation } from "../clusters/index.ts";
import { failJob, type Jobs, type LiveTask, noteWaiting, taskName } from "../jobs/index.ts";
import type { FileDeps } from "./chunk-store.ts";
import { Layout } from "./layout.ts";
import { chooseOutputs } from "./outputs.ts";
import type { StoredEntry, Trees } from "./trees.ts";

const SENDING = { reason: "SendingFiles", message: "its files are being sent", stuck: false };

/** Sends a task its job's snapshot and inputs, when its executor asks for them. */
export class TaskInputs implements Operation {
  readonly workers = 8;

  constructor(
    private readonly deps: FileDeps & { readonly jobs: Jobs },
    private readonly trees: Trees,
  ) {}

  wanted(task: LiveTask): void {
    // Whatever the task was stuck on, such as its image, it has got past.
    task.update({ stuckSinceMs: undefined });
    noteWaiting(task, SENDING);
    task.cluster?.connection?.enqueue(this, task.record.id);
  }

  async run(id: string, { executor }: Connection): Promise<void> {
    const task = this.deps.jobs.tasks.get(id);
    const isWaiting = (): boolean => task?.state === "Bound" && task.record.startedAtMs === undefined;
    if (!task || !isWaiting()) return;
    const entries = this.#entriesOf(task);
    let ownFault: unknown;
    async function* whileWanted(): AsyncGenerator<FileEntry> {
      try {
        for await (const entry of entries) {
          if (!isWaiting()) throw new Error("the task has been stopped");
          yield entry;
        }
      } catch (error) {
        ownFault = error;
        throw error;
      }
    }
    try {
      await executor.files?.provide(id, whileWanted());
    } catch (error) {
      if (!isWaiting()) return;
      const message = `its files cannot be sent: ${messageOf(ownFault ?? error)}`;
      const code = [ownFault, error].find((each) => each instanceof MusterError)?.code;
      if ((code === "NotFound" || code === "Invalid") && task.job.accepts("Fail"))
        return failJob(task.job, { reason: "CannotStart", message: `${taskName(task.record)}: ${message}` });
      // A blob store that is away is no fault of the job's, however long that lasts.
      noteWaiting(task, { reason: "FilesNotSent", message, stuck: code !== "Unavailable" });
      throw error;
    }
  }

  /** Inputs go first, since they take the place of anything that the snapshot has at their paths. */
  async *#entriesOf(task: LiveTask): AsyncGenerator<FileEntry> {
    const { record, definition } = task.job;
    const { spec, inputSources = [] } = definition;
    const filled = (path: string): string => entryPath(fillIn(path, task.record.parameters));
    const layout = new Layout();
    const open = (entries: readonly StoredEntry[]): AsyncGenerator<FileEntry> =>
      this.trees.open(entries.filter((entry) => layout.take(entry)));
    const replaced = new Set<string>();
    for (const [at, { job, path = "", to = path }] of (spec.inputs ?? []).entries()) {
      const source = inputSources[at] ?? { source: job, isArray: false };
      const choice = { ...source, path: filled(path), to: filled(to) };
      replaced.add(choice.to);
      try {
        for await (const { entries } of chooseOutputs(this.deps, this.trees, choice)) {
          for (const entry of entries) if (entry.type === "folder") replaced.add(entry.path);
          yield* open(entries);
        }
      } catch (error) {
        throw error instanceof MusterError ? new MusterError(error.code, `from job ${job}, ${error.message}`) : error;
      }
    }
    const id = snapshotOf(spec);
    const snapshot = id === undefined ? [] : await this.trees.entriesOf(id, record.owner);
    yield* open(snapshot.filter(({ path }) => !foldersAbove(path).some((folder) => replaced.has(folder))));
  }
}
