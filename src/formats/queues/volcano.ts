import type { QueueManifest } from "../../model/schemas/queue.ts";
import { quote } from "../../model/wording.ts";
import { largest, written } from "../foreign/amounts.ts";
import type { Conversion, Converted } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope } from "../foreign/metadata.ts";
import { textAt } from "../tree.ts";
import { aliasesFor, levelFor, nameIn, newQueue, quotaIn } from "./new-queue.ts";

/** Volcano's own top queue, which stands for the whole cluster. Muster's tree has no such queue. */
export const ROOT = "root";
const HIERARCHY = ["metadata", "annotations", "volcano.sh/hierarchy"];
const WEIGHTS = ["metadata", "annotations", "volcano.sh/hierarchy-weights"];

export interface VolcanoOptions {
  /** Finds another Volcano Queue, by name. */
  readonly find?: (name: string) => unknown;
  readonly gpuResource?: string;
}

export interface VolcanoConversion extends Conversion<QueueManifest> {
  /** The ancestor queues that only the Queue's annotations name, with their weights. */
  readonly implied: readonly Converted<QueueManifest>[];
}

export function fromVolcanoQueue(value: unknown, { find, gpuResource }: VolcanoOptions = {}): VolcanoConversion {
  const object = ManifestField.of(value);
  const metadata = readEnvelope(object);
  const spec = object.at("spec");
  const ownName = nameIn(metadata.at("name"));
  const levels = levelsOf(object, find);
  const weights = weightsOf(object, levels.length);
  const weight = spec.at("weight").count() || undefined;
  const [deserved, guarantee, max] = [spec.at("deserved"), spec.at("guarantee", "resource"), spec.at("capability")];
  const min = largest(quotaIn(deserved, gpuResource), quotaIn(guarantee, gpuResource));
  guarantee.warn("becomes part of min, which is lent out while it is idle and taken back on demand");
  if (spec.at("reclaimable").flag() === false) {
    spec.at("reclaimable").warn("is ignored: what a queue uses above its min can always be taken back");
  }
  if (spec.at("priority").take()) spec.at("priority").warn("is ignored: queues take turns by min and weight");
  if (spec.at("dequeueStrategy").text() === "fifo") {
    spec.at("dequeueStrategy").warn("is not strict: a later job may start first if that delays no earlier one");
  }
  const isClosed = /^Clos/.test(textAt(value, ["status", "state"]) ?? "");
  const name = levels.join(".");
  const queue = newQueue({
    name,
    labels: metadata.at("labels").strings(),
    spec: {
      min: written(min),
      max: written(quotaIn(max, gpuResource)),
      weight: weights.at(-1) ?? weight,
      aliases: aliasesFor(name, ownName),
      state: isClosed ? "closed" : undefined,
    },
    from: { min: (deserved.isSet ? deserved : guarantee).path, max: max.path, weight: spec.at("weight").path },
  });
  const implied = weights
    .slice(0, -1)
    .map((weight, at) =>
      newQueue({ name: levels.slice(0, at + 1).join("."), spec: { weight }, from: { root: WEIGHTS } }),
    );
  return { ...queue, implied, warnings: object.warnings() };
}

/** Returns a Queue's place in the tree, by its annotation or by the chain of its parents. */
function levelsOf(object: ManifestField, find: VolcanoOptions["find"]): string[] {
  const parent = object.at("spec", "parent");
  const annotated = annotatedLevels(object.at(...HIERARCHY).text());
  if (annotated.length > 0) {
    if (parent.text() !== ROOT) parent.warn(`is ignored, since ${HIERARCHY.at(-1)} gives its place`);
    return annotated;
  }
  const chain = new Set([object.at("metadata", "name").requiredText()]);
  let top: string[] = [];
  for (let name = parent.text(); name !== undefined && name !== ROOT; ) {
    if (chain.has(name)) throw parent.fault(`${quote(name)} would be above itself`);
    const above = find?.(name);
    if (above === undefined) parent.warn(`${quote(name)} is not given, so it is taken to be at the top of the tree`);
    top = annotatedLevels(textAt(above, HIERARCHY));
    if (top.length > 0) break;
    chain.add(name);
    name = textAt(above, ["spec", "parent"]);
  }
  return [...top, ...[...chain].reverse().map(levelFor)];
}

function annotatedLevels(hierarchy = ""): string[] {
  const levels = hierarchy.split("/").filter(Boolean);
  return levels.slice(levels[0] === ROOT ? 1 : 0).map(levelFor);
}

/** Returns one weight for each level, or none at all. */
function weightsOf(object: ManifestField, levels: number): number[] {
  const field = object.at(...WEIGHTS);
  const weights = field.text()?.split("/").map(Number);
  if (!weights) return [];
  const wanted = textAt(object.value, HIERARCHY)?.split("/").filter(Boolean).length;
  if (weights.length === wanted && weights.every((weight) => weight > 0)) return weights.slice(-levels);
  throw field.fault(`must have a number above 0 for each level of ${HIERARCHY.at(-1)}`);
}
