import { Readable } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { fromTar, toTar } from "../../files/tar.ts";
import { MusterError } from "../../model/errors.ts";
import { type FileEntries, TAR } from "../../model/files.ts";
import {
  listing,
  outputEntry,
  outputListQuery,
  outputsQuery,
  snapshotAnswer,
  storage,
  taskFilesQuery,
  taskUploadQuery,
} from "../../model/schemas/files.ts";
import { needs } from "../access/rules.ts";
import { asAttachment } from "../attachment.ts";
import { DOWNLOAD, LISTING, SMALL, STREAM } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { type App, described, namedJob, pageOf } from "./schemas.ts";

const BYTES = "application/octet-stream";
const archive = z.string().describe(TAR);

/** An archive's handler reads it as it arrives, so these routes have a content type that no others take. */
export async function fileRoutes(root: FastifyInstance, control: Control, checker: Checker): Promise<void> {
  await root.register(async (app) => {
    app.addContentTypeParser(TAR, (_request, _payload, done) => done(null));
    uploadRoutes(app.withTypeProvider(), control, checker);
    jobFileRoutes(app.withTypeProvider(), control);
  });
}

function uploadRoutes(app: App, { files: { snapshots } }: Control, checker: Checker): void {
  app.get(
    "/v1/storage",
    {
      config: needs("viewer", SMALL),
      schema: described("getStorage", "How much is stored for the caller, and the limits", storage),
    },
    ({ actor }) => snapshots.storage(actor),
  );

  app.post(
    "/v1/snapshots",
    {
      config: needs("user", LISTING),
      schema: {
        ...described("makeSnapshot", `Make a snapshot from a listing, or from an archive (${TAR})`, snapshotAnswer),
        body: listing,
      },
    },
    async (request) => {
      const { actor } = request;
      if (isArchive(request)) return withArchive(request, (entries) => snapshots.fromArchive(actor, entries));
      return snapshots.fromListing(actor, (await checker.read(request, "listing")).entries);
    },
  );

  app.post(
    "/v1/chunks",
    {
      config: needs("user", STREAM),
      schema: described("uploadChunks", `Store the content of the files of an archive (${TAR})`, z.object({})),
    },
    (request) => withArchive(request, (entries) => snapshots.addChunks(request.actor, entries).then(() => ({}))),
  );
}

function jobFileRoutes(app: App, { files, commands }: Control): void {
  const onJob = (id: string, summary: string, answer: z.ZodType = archive) => ({
    ...described(id, summary, answer),
    params: namedJob,
  });

  app.get(
    "/v1/jobs/:job/outputs",
    {
      config: needs("viewer", DOWNLOAD),
      schema: { ...onJob("getOutputs", "A job's saved outputs"), querystring: outputsQuery },
    },
    ({ actor, params, query }, reply) => sendArchive(reply, files.readOutputs(actor, params.job, query)),
  );

  app.get(
    "/v1/jobs/:job/outputs/entries",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...onJob("listOutputs", "What is in one folder of a job's saved outputs", pageOf(outputEntry)),
        querystring: outputListQuery,
      },
    },
    ({ actor, params, query }) => files.listOutputs(actor, params.job, query),
  );

  app.get(
    "/v1/jobs/:job/outputs/file",
    {
      config: needs("viewer", DOWNLOAD),
      schema: {
        ...onJob("getOutputFile", "One file of a job's saved outputs", z.string().describe(BYTES)),
        querystring: outputsQuery,
      },
    },
    async ({ actor, params, query }, reply) => {
      const { size, content } = await files.openOutput(actor, params.job, query);
      const stream = await begun(content);
      return asAttachment(reply).type(BYTES).header("content-length", size).send(stream);
    },
  );

  app.get(
    "/v1/jobs/:job/snapshot",
    { config: needs("viewer", DOWNLOAD), schema: onJob("getSnapshot", "The files that a job was submitted with") },
    ({ actor, params }, reply) => sendArchive(reply, files.readSnapshot(actor, params.job)),
  );

  app.get(
    "/v1/jobs/:job/files",
    {
      config: needs("user", STREAM),
      schema: { ...onJob("copyFromTask", "A file or a folder of a running task"), querystring: taskFilesQuery },
    },
    ({ actor, params, query }, reply) => sendArchive(reply, commands.copyFromTask(actor, params.job, query)),
  );

  app.put(
    "/v1/jobs/:job/files",
    {
      config: needs("user", STREAM),
      schema: {
        ...onJob("copyIntoTask", `Unpack an archive (${TAR}) in a running task`, z.object({})),
        querystring: taskUploadQuery,
      },
    },
    (request) => {
      const { actor, params, query } = request;
      return withArchive(request, (entries) =>
        commands.copyIntoTask(actor, params.job, query, entries).then(() => ({})),
      );
    },
  );
}

function isArchive({ headers }: FastifyRequest): boolean {
  return headers["content-type"]?.split(";")[0]?.trim().toLowerCase() === TAR;
}

/** What is left of the body is read and dropped. A client that is still sending would otherwise never get the answer. */
async function withArchive<Answer>(
  request: FastifyRequest,
  use: (entries: FileEntries) => Promise<Answer>,
): Promise<Answer> {
  if (!isArchive(request)) throw new MusterError("UnsupportedMediaType", `send a tar archive, as ${TAR}`);
  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      yield* request.raw.iterator({ destroyOnReturn: false });
    } catch {
      throw new MusterError("Invalid", "the upload was cut off");
    }
  }
  try {
    return await use(fromTar(body()));
  } finally {
    request.raw.on("data", () => {}).resume();
  }
}

async function sendArchive(reply: FastifyReply, entries: FileEntries): Promise<FastifyReply> {
  const stream = await begun(toTar(entries));
  return asAttachment(reply).type(TAR).send(stream);
}

/** A fault in the first piece is an ordinary answer. A later one breaks the connection, since a file cannot tell of it. */
async function begun(pieces: AsyncGenerator<Uint8Array>): Promise<Readable> {
  const first = await pieces.next();
  const stream = Readable.from(pieces, { objectMode: false });
  if (!first.done) stream.unshift(first.value);
  return stream;
}
