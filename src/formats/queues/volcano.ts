import { DEFAULT_QUEUE, type QueueManifest } from "../../model/schemas/queue.ts";
import { quote } from "../../model/wording.ts";
import { amountsIn, largest, written } from "../foreign/amounts.ts";
import { type Conversion, type Conversions, type Converted, leftOut } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope, unlessEmpty } from "../foreign/metadata.ts";
import { textAt, valueAt } from "../tree.ts";
import { AWAITS_PARENT, aliasesFor, integerIn, levelFor, nameIn, newQueue, type QueueFields } from "./new-queue.ts";
import { nodeGroupsOf } from "./volcano-node-groups.ts";

/** Volcano's own top queue, which stands for the whole cluster. Muster's tree has no such queue. */
export const ROOT = "root";
const HIERARCHY = ["metadata", "annotations", "volcano.sh/hierarchy"];
const CAPABILITY_OF_ROOT = `the capability of ${titleOf(ROOT)}`;
const AFFINITY_OF_ROOT = `the affinity of ${titleOf(ROOT)}`;
const WEIGHTS = ["metadata", "annotations", "volcano.sh/hierarchy-weights"];

export interface VolcanoOptions {
  /** Finds another Volcano Queue, by name. */
  readonly find?: (name: string) => unknown;
  readonly gpuResource?: string;
  /** The Queue is from a file, so `find` knows only the other files of the call, and not all Queues that there are. */
  readonly isFromFile?: boolean;
}

export interface VolcanoConversion extends Conversion<QueueManifest> {
  /** The ancestor queues that only the Queue's annotations name, with their weights. */
  readonly implied: readonly Converted<QueueManifest>[];
}

export function fromVolcanoQueue(value: unknown, options: VolcanoOptions = {}): VolcanoConversion {
  const { find, gpuResource, isFromFile } = options;
  const object = ManifestField.of(value);
  const metadata = readEnvelope(object);
  const spec = object.at("spec");
  const ownName = nameIn(metadata.at("name"));
  const { levels, missing } = placeOf(object, options);
  const weights = weightsOf(object, levels.length);
  const weight = spec.at("weight").count() || undefined;
  const [deserved, guarantee, max] = [spec.at("deserved"), spec.at("guarantee", "resource"), spec.at("capability")];
  const keep = amountsIn(guarantee, gpuResource);
  const min = largest(amountsIn(deserved, gpuResource), keep);
  const above = queuesAbove(value, find);
  const isProtected = spec.at("reclaimable").flag() === false;
  // Volcano does not pass this on from a parent, and Muster would.
  const wouldInherit =
    missing !== undefined || above.some((parent) => valueAt(parent, ["spec", "reclaimable"]) === false);
  const affinity = above.map((parent) => valueAt(parent, ["spec", "affinity"])).find(Boolean);
  const offset = integerIn(spec.at("priority"));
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
      max: written(amountsIn(max, gpuResource)),
      keep: written(new Map([...keep].filter(([, amount]) => amount > 0n))),
      weight: weights.at(-1) ?? weight,
      priority: offset ? { offset } : undefined,
      reclaimable: isProtected ? false : wouldInherit || undefined,
      nodeGroups: nodeGroupsOf(object, affinity, gpuResource),
      allQueues: name === DEFAULT_QUEUE ? limitsOfRoot(find?.(ROOT), gpuResource) : undefined,
      aliases: aliasesFor(name, ownName),
      converted: isFromFile ? originOf(value, missing, find) : undefined,
      state: isClosed ? "closed" : undefined,
    },
    from: {
      min: (deserved.isSet ? deserved : guarantee).path,
      max: max.path,
      weight: spec.at("weight").path,
      nodeGroups: spec.at("affinity").path,
    },
  });
  const converted = isFromFile ? { from: `the ${WEIGHTS.at(-1)} of its children`, isWeightOnly: true } : undefined;
  const implied = weights
    .slice(0, -1)
    .map((weight, at) =>
      newQueue({ name: levels.slice(0, at + 1).join("."), spec: { weight, converted }, from: { root: WEIGHTS } }),
    );
  return { ...queue, implied, warnings: object.warnings() };
}

/** Volcano's root makes no queue. Its capability goes into the queue default, here if that is not given too. */
export function fromVolcanoRoot(value: unknown, hasDefault: boolean): Conversions<object> {
  const object = ManifestField.of(value);
  const capability = object.at("spec", "capability");
  const from = titleOf(DEFAULT_QUEUE);
  const spec = { allQueues: limitsOfRoot(value), converted: { from, with: [CAPABILITY_OF_ROOT], without: [from] } };
  object.at("spec", "affinity").warn("holds for the queues that are given with it");
  capability.warn(`limits all queues together, and is kept in the queue ${DEFAULT_QUEUE}, which is replaced`);
  const told = object.warnings().filter(({ path }) => ["capability", "affinity"].includes(`${path[1]}`));
  if (told.length === 0) return leftOut(value, "is left out: Muster has no queue above all others");
  const more = [{ made: ["allQueues", "max"], from: capability.path }];
  return {
    made: spec.allQueues && !hasDefault ? [newQueue({ name: DEFAULT_QUEUE, spec, more })] : [],
    warnings: told,
  };
}

function titleOf(name: string): string {
  return `Volcano Queue ${name}`;
}

/** Root makes no queue, so each queue notes what it has taken from root, or would have if root were given. */
function originOf(queue: unknown, missing: string | undefined, find: VolcanoOptions["find"]): QueueFields["converted"] {
  const name = `${textAt(queue, ["metadata", "name"])}`;
  const root = find?.(ROOT);
  const has = (holder: unknown, key: string): boolean => ManifestField.of(holder).at("spec", key).isSet;
  const lineage = [queue, ...queuesAbove(queue, find)].filter((each) => each !== root);
  const wanted = new Map<string, string>();
  if (name === DEFAULT_QUEUE) wanted.set(CAPABILITY_OF_ROOT, "capability");
  if (missing === undefined && !lineage.some((each) => has(each, "affinity"))) wanted.set(AFFINITY_OF_ROOT, "affinity");
  return {
    from: titleOf(name),
    with: unlessEmpty([...wanted].flatMap(([title, key]) => (has(root, key) ? title : []))),
    without: root === undefined ? unlessEmpty([...wanted.keys()]) : undefined,
    under: missing && titleOf(missing),
  };
}

function limitsOfRoot(root: unknown, gpuResource?: string): QueueFields["allQueues"] {
  return unlessEmpty({ max: written(amountsIn(ManifestField.of(root).at("spec", "capability"), gpuResource)) });
}

/** Returns those of the Queue's ancestors that can be found, the nearest first. */
function queuesAbove(queue: unknown, find: VolcanoOptions["find"]): unknown[] {
  const parentOf = (child: unknown): unknown => find?.(textAt(child, ["spec", "parent"]) ?? ROOT);
  const found = new Set<unknown>();
  for (let above = parentOf(queue); above !== undefined && !found.has(above); above = parentOf(above)) found.add(above);
  return [...found];
}

/** Returns a Queue's place in the tree, by its annotation or by the chain of its parents, and any that is missing. */
function placeOf(object: ManifestField, { find, isFromFile }: VolcanoOptions): { levels: string[]; missing?: string } {
  const parent = object.at("spec", "parent");
  const annotated = annotatedLevels(object.at(...HIERARCHY).text());
  if (annotated.length > 0) {
    if (parent.text() !== ROOT) parent.warn(`is ignored, since ${HIERARCHY.at(-1)} gives its place`);
    return { levels: annotated };
  }
  const chain = new Set([object.at("metadata", "name").requiredText()]);
  let top: string[] = [];
  let missing: string | undefined;
  for (let name = parent.text(); name !== undefined && name !== ROOT; ) {
    if (chain.has(name)) throw parent.fault(`${quote(name)} would be above itself`);
    const above = find?.(name);
    if (above === undefined) {
      missing = name;
      parent.warn(
        `${quote(name)} ${isFromFile ? AWAITS_PARENT : "is not given, so it is taken to be at the top of the tree"}`,
      );
    }
    top = annotatedLevels(textAt(above, HIERARCHY));
    if (top.length > 0) break;
    chain.add(name);
    name = textAt(above, ["spec", "parent"]);
  }
  return { levels: [...top, ...[...chain].reverse().map(levelFor)], missing };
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
