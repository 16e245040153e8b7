import { join, resolve } from "node:path";
import type { BlobStore } from "../blobs/blob-store.ts";
import { FolderBlobStore } from "../blobs/folder.ts";
import type { Home } from "../home/home.ts";
import { MusterError } from "../model/errors.ts";
import type { BlobStoreConfig } from "../model/schemas/file-config.ts";
import type { Store } from "../store/store.ts";

/**
 * Checks the configuration, and returns the way to open the store. Each installation keeps its blobs under its own id,
 * so one never collects those of another that shares the folder or the bucket.
 */
export async function blobStoreFor(
  { folder, s3 }: BlobStoreConfig,
  home: Home,
): Promise<(installation: string) => BlobStore> {
  if (!s3) return (installation) => new FolderBlobStore(join(resolve(folder ?? home.blobs), installation));
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = process.env;
  if (!accessKeyId || !secretAccessKey) {
    throw new MusterError("Invalid", "blobStore.s3 needs the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  const { S3BlobStore } = await import("../blobs/s3.ts");
  const keys = { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN || undefined };
  return (installation) => new S3BlobStore(s3, keys, installation);
}

/**
 * Says why jobs' files must not go in the store. With PostgreSQL another replica may have led before, and files that
 * were spread over the homes of several would be out of reach by turns.
 */
export async function whyNoFiles(
  config: BlobStoreConfig,
  blobs: BlobStore,
  store: Store,
  isReplica: boolean,
): Promise<string | undefined> {
  const advice = "an admin must give the server a blobStore that lasts, and that all replicas share";
  if (config.ephemeral) return `this server has nowhere to keep files; ${advice}`;
  const key = isReplica && !config.folder && !config.s3 ? await store.history.files.anyBlob() : undefined;
  return key === undefined || (await blobs.has(key))
    ? undefined
    : `the stored files are in another replica's home; ${advice}`;
}
