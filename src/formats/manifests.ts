import { z } from "zod";
import type { Path } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { clusterManifest } from "../model/schemas/cluster.ts";
import { jobManifest } from "../model/schemas/job.ts";
import { queueManifest } from "../model/schemas/queue.ts";
import { readDocuments } from "./documents.ts";
import { withAbsolutePaths } from "./paths.ts";
import { Shape } from "./shape.ts";
import { type Located, refusal, type Source } from "./source.ts";

const manifest = z.union([jobManifest, queueManifest, clusterManifest]);
const SHAPE = Shape.of(z.union([manifest, z.array(manifest), z.object({ items: z.array(manifest) })]));

/** The manifests in some files, in order. Their fields are not checked here: the server knows which it supports. */
export function readManifests(sources: readonly Source[]): Located<object>[] {
  const manifests: Located<object>[] = [];
  for (const source of sources) {
    const before = manifests.length;
    for (const document of readDocuments(source, SHAPE)) {
      for (const { value, locate } of entriesOf(document)) {
        if (!isMapping(value)) throw refusal(locate([]), "expected a manifest: a mapping with kind, metadata and spec");
        if (manifests.push({ value: withAbsolutePaths(value, source.name), locate }) > LIMITS.itemsPerCall) {
          throw refusal(locate([]), `more than ${LIMITS.itemsPerCall} manifests in one call`, "TooLarge");
        }
      }
    }
    if (manifests.length === before) throw refusal(source.name, "has no manifest in it");
  }
  return manifests;
}

/** A document is one manifest, a list of them, or the `{items}` that `get` prints. */
function entriesOf(document: Located): Located[] {
  const { value, locate } = document;
  const isPage = isMapping(value) && Object.keys(value).every((key) => key === "items" || key === "next");
  const [list, prefix]: [unknown, Path] = isPage ? [value.items, ["items"]] : [value, []];
  if (!Array.isArray(list)) return [document];
  return list.map((item, at) => ({ value: item, locate: (path) => locate([...prefix, at, ...path]) }));
}

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
