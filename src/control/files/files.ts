import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { type FileEntry, lastPart } from "../../model/files.ts";
import { type OutputsQuery, snapshotOf } from "../../model/schemas/files.ts";
import type { StoredJob } from "../../store/records.ts";
import { requireManager } from "../access/index.ts";
import type { Catalog, Clusters } from "../clusters/index.ts";
import { type JobLookup, type Jobs, outputSourceOf } from "../jobs/index.ts";
import { ChunkStore, type FileDeps } from "./chunk-store.ts";
import { Collector } from "./collector.ts";
import { chooseOutputs } from "./outputs.ts";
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

/** Jobs' stored files. They are read only by way of a job, and by those who may read its logs. */
export class Files {
  readonly snapshots: Snapshots;
  readonly collector: Collector;
  readonly inputs: TaskInputs;
  readonly outputs: TaskOutputs;
  readonly #trees: Trees;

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
    const job = await this.#readable(actor, reference);
    const { id, name, continues = [], retryOf } = job.record;
    if (!job.definition.spec.outputs?.length) {
      throw new MusterError("NotFound", `job ${name} has no outputs; to keep files when a task ends, use --outputs`);
    }
    const source = outputSourceOf(job.record, job.definition);
    const to = source.isArray && query.task === undefined ? "" : lastPart(query.path);
    const choice = { ...source, ...query, jobs: [...continues, id], to };
    const chosen = chooseOutputs(this.deps, this.#trees, choice);
    const first = await chosen.next().catch((error: unknown) => {
      if (!(error instanceof MusterError) || retryOf === undefined || continues.length > 0) throw error;
      throw new MusterError(error.code, `${error.message}; it is a retry, and job ${retryOf} has outputs of its own`);
    });
    yield* this.#trees.open(first.value ?? []);
    for await (const entries of chosen) yield* this.#trees.open(entries);
  }

  async *readSnapshot(actor: Actor, reference: string): AsyncGenerator<FileEntry> {
    const { record, definition } = await this.#readable(actor, reference);
    const id = snapshotOf(definition.spec);
    if (id === undefined) throw new MusterError("NotFound", `job ${record.name} was submitted with no files`);
    yield* this.#trees.open(await this.#trees.entriesOf(id, record.owner));
  }

  async #readable(actor: Actor, reference: string): Promise<StoredJob> {
    await this.deps.committer.catchUp();
    const job = await this.deps.lookup.require(actor, reference);
    requireManager(this.deps.catalog, actor, job.record, "read its files");
    return job;
  }
}
