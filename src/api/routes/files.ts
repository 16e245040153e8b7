import { Readable } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { fromTar, toTar } from "../../files/tar.ts";
import { MusterError } from "../../model/errors.ts";
import { type FileEntries, TAR } from "../../model/files.ts";
import {
  listing,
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
import { type App, described, namedJob } from "./schemas.ts";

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

/** A fault in the first piece is an ordinary answer. A later one breaks the connection, since tar cannot tell of it. */
async function sendArchive(reply: FastifyReply, entries: FileEntries): Promise<FastifyReply> {
  const pieces = toTar(entries);
  const first = await pieces.next();
  const content = Readable.from(pieces, { objectMode: false });
  content.unshift(first.value);
  return asAttachment(reply).type(TAR).send(content);
}
