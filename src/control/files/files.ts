import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { type FileEntry, lastPart } from "../../model/files.ts";
import { type OutputEntry, type OutputListQuery, type OutputsQuery, snapshotOf } from "../../model/schemas/files.ts";
import type { Page } from "../../model/schemas/requests.ts";
import { quote } from "../../model/wording.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import type { StoredJob } from "../../store/records.ts";
import { requireManager } from "../access/index.ts";
import type { Catalog, Clusters } from "../clusters/index.ts";
import { type JobLookup, type Jobs, outputSourceOf } from "../jobs/index.ts";
import { readChunks } from "./chunk-reader.ts";
import { ChunkStore, type FileDeps } from "./chunk-store.ts";
import { Collector } from "./collector.ts";
import { listFolder } from "./list-outputs.ts";
import { chooseOutputs, type TaskEntries } from "./outputs.ts";
import { Snapshots } from "./snapshots.ts";
import { TaskInputs } from "./task-inputs.ts";
import { TaskOutputs } from "./task-outputs.ts";
import { Trees } from "./trees.ts";

interface FilesDeps extends FileDeps {
  readonly jobs: Jobs;
  readonly lookup: JobLookup;
  readonly catalog: Catalog;
  readonly clusters: Clusters;
}

interface OpenFile {
  readonly size: number;
  readonly content: AsyncGenerator<Uint8Array>;
}

/** Jobs' stored files. They are read only by way of a job, and by those who may read its logs. */
export class Files {
  readonly snapshots: Snapshots;
  readonly collector: Collector;
  readonly inputs: TaskInputs;
  readonly outputs: TaskOutputs;
  readonly #trees: Trees;
  readonly #listing = new KeyedLock();

  constructor(private readonly deps: FilesDeps) {
    const chunks = new ChunkStore(deps);
    this.#trees = new Trees(deps, chunks);
    this.collector = new Collector(deps, chunks);
    this.snapshots = new Snapshots(deps, this.#trees, this.collector);
    this.inputs = new TaskInputs(deps, this.#trees);
    this.outputs = new TaskOutputs(deps, this.#trees);
  }

  /** Yields saved outputs under the last part of their path, or for an array in a folder for each task. */
  async *readOutputs(actor: Actor, reference: string, query: OutputsQuery): AsyncGenerator<FileEntry> {
    const job = await this.#withOutputs(actor, reference);
    const to = isPerTask(job, query) ? "" : lastPart(query.path);
    for await (const { entries } of this.#choose(job, query, to)) yield* this.#trees.open(entries);
  }

  /** Lists one folder. A listing holds all of a task's entries for a moment, so each user's take turns. */
  async listOutputs(actor: Actor, reference: string, query: OutputListQuery): Promise<Page<OutputEntry>> {
    const job = await this.#withOutputs(actor, reference);
    requireOneFolder(job, query);
    return this.#listing.run(actor.user, () => listFolder(this.deps, this.#choose(job, query, ""), query));
  }

  /** Opens one saved file, through any links. Where ranks differ, it is the first's. */
  async openOutput(actor: Actor, reference: string, query: OutputsQuery): Promise<OpenFile> {
    const job = await this.#withOutputs(actor, reference);
    requireOneFolder(job, query);
    const { value } = await this.#choose(job, query, "").next();
    const file = value?.entries.find(({ savedAs }) => savedAs === "");
    if (file?.type !== "file")
      throw new MusterError("Invalid", `${quote(query.path)} is not a file; fetch it as an archive`);
    return { size: file.size, content: readChunks(this.#trees.chunks, file.chunks) };
  }

  async *readSnapshot(actor: Actor, reference: string): AsyncGenerator<FileEntry> {
    const { record, definition } = await this.#readable(actor, reference);
    const id = snapshotOf(definition.spec);
    if (id === undefined) throw new MusterError("NotFound", `job ${record.name} was submitted with no files`);
    yield* this.#trees.open(await this.#trees.entriesOf(id, record.owner));
  }

  async *#choose(
    { record, definition }: StoredJob,
    query: OutputsQuery,
    to: string,
  ): AsyncGenerator<TaskEntries, void> {
    const { id, continues = [], retryOf } = record;
    const choice = { ...outputSourceOf(record, definition), ...query, jobs: [...continues, id], to };
    const chosen = chooseOutputs(this.deps, this.#trees, choice);
    const first = await chosen.next().catch((error: unknown) => {
      if (!(error instanceof MusterError) || retryOf === undefined || continues.length > 0) throw error;
      throw new MusterError(error.code, `${error.message}; it is a retry, and job ${retryOf} has outputs of its own`);
    });
    if (!first.done) yield first.value;
    yield* chosen;
  }

  async #withOutputs(actor: Actor, reference: string): Promise<StoredJob> {
    const job = await this.#readable(actor, reference);
    if (job.definition.spec.outputs?.length) return job;
    throw new MusterError(
      "NotFound",
      `job ${job.record.name} has no outputs; to keep files when a task ends, use --outputs`,
    );
  }

  async #readable(actor: Actor, reference: string): Promise<StoredJob> {
    await this.deps.committer.catchUp();
    const job = await this.deps.lookup.require(actor, reference);
    requireManager(this.deps.catalog, actor, job.record, "read its files");
    return job;
  }
}

function isPerTask({ record, definition }: StoredJob, { task }: OutputsQuery): boolean {
  return outputSourceOf(record, definition).isArray && task === undefined;
}

function requireOneFolder(job: StoredJob, query: OutputsQuery): void {
  if (!isPerTask(job, query)) return;
  throw new MusterError(
    "Invalid",
    `job ${job.record.name} is an array, whose tasks each have outputs; name one with --task`,
  );
}
