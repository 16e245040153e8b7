// Readers for the smallest parts of a declaration. Each throws an error that names the label or annotation at fault.
import { parseDuration } from "../../model/duration.ts";
import { messageOf, type Path } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { quote } from "../../model/wording.ts";
import { mappingAt } from "../tree.ts";

export type MetadataMap = Readonly<Record<string, string>>;

/** The labels and annotations of a pod, a pod template or an object. */
export interface Marked {
  readonly labels?: MetadataMap;
  readonly annotations?: MetadataMap;
}

/** Reads labels and annotations as text. A CRD may have no schema, so their values may have any type. */
export function markedAt(object: unknown, path: Path): Required<Marked> {
  const texts = (place: string): MetadataMap =>
    Object.fromEntries(Object.entries(mappingAt(object, [...path, place])).map(([key, value]) => [key, String(value)]));
  return { labels: texts("labels"), annotations: texts("annotations") };
}

export function readCount(where: string, written: unknown, least = 1): number {
  const count = /^(0|[1-9]\d*)$/.test(String(written)) ? Number(written) : -1;
  if (count >= least && count <= LIMITS.gangTasks) return count;
  const shown = typeof written === "string" ? quote(written) : JSON.stringify(written)?.slice(0, 80);
  throw new Error(`${where}: ${shown ?? "nothing"} is not a whole number from ${least} to ${LIMITS.gangTasks}`);
}

export function readName(where: string, written: string): string {
  if (/^[A-Za-z0-9][\w.-]{0,252}$/.test(written)) return written;
  throw new Error(`${where}: ${quote(written)} is not valid: use letters, digits, ".", "_" and "-"`);
}

export function readDuration({ annotations }: Marked, key: string, mayBeZero = false): string | undefined {
  const written = annotations?.[key];
  if (written === undefined) return undefined;
  try {
    if (parseDuration(written) > 0 || mayBeZero) return written;
  } catch (error) {
    throw new Error(`annotation ${key}: ${messageOf(error)}`);
  }
  throw new Error(`annotation ${key} must be longer than zero`);
}
