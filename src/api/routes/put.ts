import type { FastifyReply } from "fastify";
import type { Control } from "../../control/index.ts";
import { errorAt } from "../../model/errors.ts";
import type { ValidManifest } from "../../model/schemas/manifest.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import { quote } from "../../model/wording.ts";
import type { Checker } from "../checker/checker.ts";

/** Answers a PUT: `apply` of one manifest, which must have the route's kind and name. */
export async function putOne(
  { commands }: Control,
  checker: Checker,
  { kind, name }: { kind: ValidManifest["kind"]; name: string },
  reply: FastifyReply,
): Promise<Applied["object"] | undefined> {
  const { request } = reply;
  const manifest = await checker.read(request, "manifest", kind);
  checkName(manifest, name);
  const [outcome] = await commands.apply(request.actor, { items: [{ manifest, path: [] }] });
  if (outcome?.result === "created") reply.code(201);
  return outcome?.object;
}

export function checkName({ metadata: { name } }: ValidManifest, expected: string): void {
  if (name === expected) return;
  throw errorAt("Invalid", ["metadata", "name"], `the body names ${quote(name)}, and the route ${quote(expected)}`);
}
