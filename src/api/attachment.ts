import type { FastifyReply } from "fastify";

/** Controls, marks that reorder text, and what parts the folders of a path. */
const MISLEADING = /[\p{Cc}\p{Bidi_Control}/\\]/gu;

/**
 * Has a browser save the answer, and never show it, since a user's file may be a page with scripts. The first name that
 * is given stays. The headers are set on the raw response, so they also reach an answer that is a stream.
 */
export function asAttachment(reply: FastifyReply, fileName?: string): FastifyReply {
  const { raw } = reply;
  raw.setHeader("cache-control", "no-store").setHeader("x-content-type-options", "nosniff");
  if (!raw.hasHeader("content-disposition"))
    raw.setHeader("content-disposition", fileName ? `attachment; ${parametersFor(fileName)}` : "attachment");
  return reply;
}

/** Names the file in ASCII, and then exactly, as RFC 6266 has it. */
function parametersFor(fileName: string): string {
  const name = fileName.replace(MISLEADING, "_");
  const encoded = Buffer.from(name).toString("hex").replace(/../g, "%$&");
  return `filename="${name.replace(/[^\w .+-]/gu, "_")}"; filename*=UTF-8''${encoded}`;
}
