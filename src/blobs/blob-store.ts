export interface BlobRange {
  readonly offset: number;
  readonly size: number;
}

export interface ListedBlob {
  readonly key: string;
  readonly writtenAtMs: number;
}

/**
 * Where snapshots, outputs and the logs of pods are kept. A blob is small enough to be held in memory, so larger things
 * are cut into several. A key is a path of letters, digits, ".", "_" and "-". Every failure is `Unavailable`.
 */
export interface BlobStore {
  /** Resolves once the blob is durable. No reader ever sees a part of one. */
  put(key: string, data: Uint8Array): Promise<void>;
  /** Returns undefined if there is no such blob. */
  get(key: string, range?: BlobRange): Promise<Buffer | undefined>;
  has(key: string): Promise<boolean>;
  /** It is no fault if there is no such blob. */
  delete(key: string): Promise<void>;
  /** Yields every blob under a folder of keys, at any depth. */
  list(folder: string): AsyncIterable<ListedBlob>;
}

/** The folder of the keys of a job's logs. With no job, it is the folder of all of those. */
export function logFolder(jobId?: string): string {
  return jobId === undefined ? "logs" : `logs/${jobId}`;
}
