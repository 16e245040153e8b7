import { createReadStream } from "node:fs";
import { getSystemErrorMap } from "node:util";
import type { ConvertOptions } from "../formats/foreign/convert.ts";
import { type Located, refusal, type Source, withPlaces } from "../formats/source.ts";
import { messageOf } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { DescribedKind } from "../model/schemas/job-kind.ts";
import { UsageError } from "./exit.ts";
import { note, printable } from "./output/terminal.ts";

/** Reads a file, or standard input for `-`. It stops just past the size limit, so an endless one is refused too. */
export async function readSource(path: string, mostBytes: number = LIMITS.bodyBytes): Promise<Source> {
  const name = path === "-" ? "<stdin>" : path;
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    for await (const piece of path === "-" ? process.stdin : createReadStream(path)) {
      pieces.push(piece);
      size += piece.length;
      if (size > mostBytes) break;
    }
  } catch (error) {
    const [, cause = messageOf(error)] = getSystemErrorMap().get(Object(error).errno) ?? [];
    throw refusal(name, `cannot be read: ${cause}`);
  }
  return { name, bytes: Buffer.concat(pieces) };
}

/**
 * Reads files as Muster's own manifests. What cannot be carried over from another system's is told on standard error.
 */
export async function readManifestFiles(
  paths: readonly string[],
  options?: ConvertOptions,
  askServer?: () => Promise<readonly DescribedKind[] | undefined>,
): Promise<Located<object>[]> {
  if (paths.indexOf("-") !== paths.lastIndexOf("-")) throw new UsageError('"-" is standard input; give it only once');
  const { takeWithKinds } = await import("../formats/intake.ts");
  const sources: Source[] = [];
  for (const path of paths) sources.push(await readSource(path));
  const { manifests, warnings } = await takeWithKinds(sources, options, askServer);
  for (const warning of warnings) note(`warning: ${printable(warning)}`, "yellow");
  return manifests;
}

/** Turns the server's faults in `{items: […]}` into faults at the lines that those items came from. */
export function pointIntoFiles(error: unknown, items: readonly Located[]): unknown {
  return withPlaces(error, ([root, at, ...path]) => (root === "items" ? items[Number(at)]?.locate(path) : undefined));
}
