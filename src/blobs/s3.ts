import { AwsClient } from "aws4fetch";
import { MusterError, messageOf } from "../model/errors.ts";
import type { S3Config } from "../model/schemas/file-config.ts";
import type { BlobRange, BlobStore, ListedBlob } from "./blob-store.ts";

const TIMEOUT_MS = 120_000;
const RETRIES = 3;

interface Answer {
  readonly isFound: boolean;
  readonly body: Buffer;
}

/** Blobs as the objects of a bucket, in S3 or anything that speaks its protocol. */
export class S3BlobStore implements BlobStore {
  readonly #client: AwsClient;
  readonly #bucketUrl: string;

  /** Every key is kept under `root`. */
  constructor(
    { url, region }: S3Config,
    keys: { readonly accessKeyId: string; readonly secretAccessKey: string; readonly sessionToken?: string },
    private readonly root: string,
  ) {
    this.#client = new AwsClient({ ...keys, region, service: "s3", retries: RETRIES });
    this.#bucketUrl = url.replace(/\/*$/, "/");
  }

  async put(key: string, data: Uint8Array): Promise<void> {
    await this.#request("PUT", `${this.root}/${key}`, { body: data });
  }

  async get(key: string, range?: BlobRange): Promise<Buffer | undefined> {
    const headers = range && { range: `bytes=${range.offset}-${range.offset + range.size - 1}` };
    const { isFound, body } = await this.#request("GET", `${this.root}/${key}`, { headers });
    return isFound ? body : undefined;
  }

  async has(key: string): Promise<boolean> {
    return (await this.#request("HEAD", `${this.root}/${key}`)).isFound;
  }

  async delete(key: string): Promise<void> {
    await this.#request("DELETE", `${this.root}/${key}`);
  }

  /** Muster's own keys have no character that XML escapes. */
  async *list(folder: string): AsyncGenerator<ListedBlob> {
    const query = new URLSearchParams({ "list-type": "2", prefix: `${this.root}/${folder}/` });
    for (;;) {
      const page = `${(await this.#request("GET", `?${query}`)).body}`;
      const objects = page.split("<Contents>").slice(1);
      for (const object of objects) {
        const key = textOf(object, "Key").slice(this.root.length + 1);
        if (!key.endsWith("/")) yield { key, writtenAtMs: Date.parse(textOf(object, "LastModified")) };
      }
      if (textOf(page, "IsTruncated") !== "true") return;
      query.set("continuation-token", textOf(page, "NextContinuationToken"));
    }
  }

  async #request(method: string, path: string, parts: Pick<RequestInit, "body" | "headers"> = {}): Promise<Answer> {
    const refuse = (why: string): MusterError => new MusterError("Unavailable", `the blob store ${why}`);
    const ask = async (): Promise<[number, Buffer]> => {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await this.#client.fetch(this.#bucketUrl + path, { method, signal, ...parts });
      return [response.status, Buffer.from(await response.arrayBuffer())];
    };
    const [status, body] = await ask().catch((error: unknown) => {
      throw refuse(`cannot be reached: ${messageOf(Object(error).cause ?? error)}`);
    });
    if (status < 300) return { isFound: true, body };
    const code = textOf(`${body}`, "Code");
    if (status === 404 && code !== "NoSuchBucket") return { isFound: false, body };
    throw refuse(`answered with ${code || `HTTP status ${status}`}`);
  }
}

function textOf(xml: string, element: string): string {
  return new RegExp(`<${element}>([^<]*)<`).exec(xml)?.[1] ?? "";
}
