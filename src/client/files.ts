import { type Bytes, TAR } from "../model/files.ts";
import type { Paging } from "../model/paging.ts";
import type {
  ListedEntry,
  OutputEntry,
  OutputsQuery,
  SnapshotAnswer,
  Storage,
  TaskFilesQuery,
  TaskUploadQuery,
} from "../model/schemas/files.ts";
import type { Page } from "../model/schemas/requests.ts";
import type { ApiCall, HttpConnection } from "./connection.ts";

/** Makes the bytes of a tar archive. It is called again if the request has to be sent again. */
export type Archive = () => Bytes;

/** The part of the API that moves files. They come and go as tar archives. */
export class FilesClient {
  readonly #connection: HttpConnection;

  /** @internal */
  constructor(connection: HttpConnection) {
    this.#connection = connection;
  }

  /** Says how much is stored for the caller, and what the limits are. */
  storage(): Promise<Storage> {
    return this.#connection.json({ method: "GET", path: ["storage"] });
  }

  /** Makes a snapshot for `spec.files`. From a listing it is made only if the caller has uploaded all of its chunks. */
  snapshot(from: Archive | readonly ListedEntry[]): Promise<SnapshotAnswer> {
    const body = typeof from === "function" ? uploadOf(from) : { body: { entries: from } };
    return this.#connection.json({ method: "POST", path: ["snapshots"], ...body });
  }

  async uploadChunks(archive: Archive): Promise<void> {
    await this.#connection.json({ method: "POST", path: ["chunks"], ...uploadOf(archive) });
  }

  outputs(job: string, query: Partial<OutputsQuery> = {}, signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return this.#connection.bytes({ method: "GET", path: ["jobs", job, "outputs"], query, signal });
  }

  /** Gives a page of one folder of the saved outputs. For an array, the query must name a task. */
  listOutputs(job: string, query: Partial<OutputsQuery & Paging> = {}): Promise<Page<OutputEntry>> {
    return this.#connection.json({ method: "GET", path: ["jobs", job, "outputs", "entries"], query });
  }

  /** Gives the bytes of one saved file, and no archive. */
  outputFile(job: string, query: Partial<OutputsQuery>, signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return this.#connection.bytes({ method: "GET", path: ["jobs", job, "outputs", "file"], query, signal });
  }

  snapshotOf(job: string, signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return this.#connection.bytes({ method: "GET", path: ["jobs", job, "snapshot"], signal });
  }

  copyFromTask(job: string, query: Partial<TaskFilesQuery> = {}, signal?: AbortSignal): AsyncIterable<Uint8Array> {
    return this.#connection.bytes({ method: "GET", path: ["jobs", job, "files"], query, signal });
  }

  async copyIntoTask(job: string, archive: Archive, query: Partial<TaskUploadQuery> = {}): Promise<void> {
    await this.#connection.json({ method: "PUT", path: ["jobs", job, "files"], query, ...uploadOf(archive) });
  }
}

function uploadOf(upload: Archive): Pick<ApiCall, "upload" | "headers"> {
  return { upload, headers: { "content-type": TAR } };
}
