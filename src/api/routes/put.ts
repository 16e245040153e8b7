import type { FastifyReply } from "fastify";
import type { Control } from "../../control/index.ts";
import { type ValidManifest, validateManifest } from "../../model/schemas/manifest.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import { checkName } from "../bodies.ts";

/** Answers a PUT: `apply` of one manifest, which must have the route's kind and name. */
export async function putOne(
  { commands }: Control,
  kind: ValidManifest["kind"],
  name: string,
  reply: FastifyReply,
): Promise<Applied["object"] | undefined> {
  const { actor, body } = reply.request;
  const manifest = validateManifest(body, kind);
  checkName(manifest, name);
  const [outcome] = await commands.apply(actor, { items: [{ manifest, path: [] }] });
  if (outcome?.result === "created") reply.code(201);
  return outcome?.object;
}
