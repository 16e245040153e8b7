import { z } from "zod";
import type { Path } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { clusterManifest } from "../model/schemas/cluster.ts";
import { datasetManifest, grantManifest } from "../model/schemas/dataset.ts";
import { jobManifest } from "../model/schemas/job.ts";
import { linkManifest } from "../model/schemas/link.ts";
import { queueManifest } from "../model/schemas/queue.ts";
import { swarmManifest } from "../model/schemas/swarm.ts";
import { readDocuments } from "./documents.ts";
import { isForeign } from "./foreign/metadata.ts";
import { withAbsoluteJobPaths, withAbsolutePaths } from "./paths.ts";
import { isYunikornConfig, YUNIKORN_FILE } from "./queues/yunikorn/config.ts";
import { type DocumentShape, shapeOf } from "./shape.ts";
import { type Located, refusal, type Source, stopAtFault } from "./source.ts";
import { isMapping, mappingAt, textAt } from "./tree.ts";
import { type Expansion, noExpansion } from "./values.ts";

const manifest = z.union([
  jobManifest,
  swarmManifest,
  queueManifest,
  clusterManifest,
  linkManifest,
  datasetManifest,
  grantManifest,
]);
const NOT_A_MANIFEST = "expected a manifest: a mapping with kind, metadata and spec";

let shape: DocumentShape | undefined;

/** It is slow to make, and a server may never read a file of manifests. */
function manifestShape(): DocumentShape {
  shape ??= shapeOf(z.union([manifest, z.array(manifest), z.object({ items: z.array(manifest) })]));
  return shape;
}

/** The manifests in some files, in order. Their fields are not checked here: the server knows which it supports. */
export function readManifests(sources: readonly Source[], onFault = stopAtFault): Located<object>[] {
  const manifests: Located<object>[] = [];
  let entries = 0;
  for (const source of sources) {
    const [before, made] = [entries, noExpansion()];
    try {
      for (const document of readDocuments(source, manifestShape(), onFault, made)) {
        for (const { value, locate } of entriesOf(document).flatMap((entry) => unwrapped(entry, made))) {
          if (++entries > LIMITS.itemsPerCall) {
            throw refusal(locate([]), `more than ${LIMITS.itemsPerCall} manifests in one call`, "TooLarge");
          }
          if (isMapping(value))
            manifests.push({
              value: withAbsoluteJobPaths(withAbsolutePaths(value, source.name), source.name),
              locate,
            });
          else if (entries - manifests.length > LIMITS.faults) throw refusal(locate([]), NOT_A_MANIFEST);
          else onFault(refusal(locate([]), NOT_A_MANIFEST));
        }
      }
      if (entries === before) throw refusal(source.name, "has no manifest in it");
    } catch (error) {
      onFault(error);
    }
  }
  return manifests;
}

/** A document is one manifest, a list of them, or the `{items}` that `get` and `kubectl get` print. */
function entriesOf(document: Located): Located[] {
  const { value, locate } = document;
  const isList = isForeign(value) && textAt(value, ["kind"])?.endsWith("List");
  const isPage = isMapping(value) && (isList || Object.keys(value).every((key) => key === "items" || key === "next"));
  const [list, prefix]: [unknown, Path] = isPage ? [value.items, ["items"]] : [value, []];
  if (!Array.isArray(list)) return [document];
  return list.map((item, at) => ({ value: item, locate: (path) => locate([...prefix, at, ...path]) }));
}

/** YuniKorn keeps its queues as a file inside a ConfigMap, of which its documents often show only that one key. */
function unwrapped(entry: Located, made: Expansion): Located[] {
  const { value, locate } = entry;
  const isBare = Object.keys(mappingAt(value, [])).length === 1;
  const path = isBare && !("data" in Object(value)) ? YUNIKORN_FILE.slice(1) : YUNIKORN_FILE;
  const text = isBare || textAt(value, ["kind"]) === "ConfigMap" ? textAt(value, path) : undefined;
  if (text === undefined) return [entry];
  const inner = { name: `${locate(path)}: queues.yaml`, bytes: new TextEncoder().encode(text) };
  const configs = [...readDocuments(inner, manifestShape(), stopAtFault, made)].filter((document) =>
    isYunikornConfig(document.value),
  );
  const hasMore = !isBare && Object.keys(mappingAt(value, ["data"])).length > 1;
  return configs.length === 0 || hasMore ? [...configs, entry] : configs;
}
