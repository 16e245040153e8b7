// KAI Scheduler's Queues.
import { parseDuration } from "../../model/duration.ts";
import { UNIT } from "../../model/quantity.ts";
import type { QueueManifest } from "../../model/schemas/queue.ts";
import { quote } from "../../model/wording.ts";
import { written } from "../foreign/amounts.ts";
import type { Conversion } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope } from "../foreign/metadata.ts";
import { textAt } from "../tree.ts";
import { AWAITS_PARENT, aliasesFor, integerIn, levelFor, nameIn, newQueue, type QueueFields } from "./new-queue.ts";

/** A queue with this label belongs to the shard that schedules the nodes with the same label. */
const NODE_POOL = "kai.scheduler/node-pool";
const UNLIMITED = -1;
const LEAST_WEIGHT = 0.001;
const DEFAULT_PRIORITY = 100;

/** KAI counts whole GPUs, thousandths of a cpu, and millions of bytes. */
const UNITS = { gpu: UNIT, cpu: 1n, memory: 1_000_000n * UNIT };

/** `find` finds another of KAI's Queues, by name. */
export function fromKaiQueue(value: unknown, find: (name: string) => unknown): Conversion<QueueManifest> {
  const object = ManifestField.of(value);
  const metadata = readEnvelope(object);
  const spec = object.at("spec");
  const ownName = nameIn(metadata.at("name"));
  const chain = chainOf(ownName, spec.at("parentQueue"), find);
  const levels = chain.map(levelFor);
  const top = chain[0] ?? ownName;
  spec.at("displayName").take();
  const offset = (integerIn(spec.at("priority")) ?? DEFAULT_PRIORITY) - DEFAULT_PRIORITY;
  const name = levels.join(".");
  const resources = spec.at("resources");
  const { isAllGuaranteed, ...quota } = quotaOf(resources);
  const labels = metadata.at("labels").strings();
  const pool = labels[NODE_POOL];
  const queue = newQueue({
    name,
    labels,
    spec: {
      ...quota,
      weight: weightOf(resources),
      priority: offset === 0 ? undefined : { offset },
      // A child says so itself, or it would inherit the answer from a parent that is guaranteed everything.
      reclaimable: isAllGuaranteed ? false : levels.length > 1 || undefined,
      nodeGroups: pool ? [{ name: "pool", nodes: { matchLabels: { [NODE_POOL]: pool } } }] : undefined,
      minRuntime: minRuntimeOf(spec),
      aliases: aliasesFor(name, ownName),
      converted: { from: `KAI Queue ${ownName}`, under: find(top) === undefined ? `KAI Queue ${top}` : undefined },
    },
    from: { root: spec.path },
  });
  return { ...queue, warnings: object.warnings() };
}

/** Returns the names of the queue's ancestors, the topmost first, and then its own. */
function chainOf(ownName: string, parent: ManifestField, find: (name: string) => unknown): string[] {
  const chain = new Set([ownName]);
  for (let name = parent.text(); name !== undefined; name = textAt(find(name), ["spec", "parentQueue"])) {
    if (chain.has(name)) throw parent.fault(`${quote(name)} would be above itself`);
    if (find(name) === undefined) parent.warn(`${quote(name)} ${AWAITS_PARENT}`);
    chain.add(name);
  }
  return [...chain].reverse();
}

function quotaOf(resources: ManifestField): Pick<QueueFields, "min" | "max"> & { readonly isAllGuaranteed: boolean } {
  const [min, max] = [new Map<string, bigint>(), new Map<string, bigint>()];
  let isAllGuaranteed = true;
  for (const [resource, unit] of Object.entries(UNITS)) {
    const fields = [resources.at(resource, "quota"), resources.at(resource, "limit")] as const;
    const [quota, limit] = fields.map((field) => {
      const number = numberIn(field) ?? 0;
      return number === UNLIMITED ? undefined : (BigInt(Math.round(number * 1000)) * unit) / 1000n;
    });
    if (!fields[1].isSet)
      fields[1].note(`is not set, so as in KAI the queue gives out no ${resource}; write -1 for no limit`);
    if (limit !== undefined) max.set(resource, limit);
    const guaranteed = quota === undefined || (limit !== undefined && limit < quota) ? limit : quota;
    if (guaranteed) min.set(resource, guaranteed);
    isAllGuaranteed &&= quota === undefined;
  }
  return { min: written(min), max: written(max), isAllGuaranteed };
}

/** A queue has one weight here, so it is that of the scarcest resource which has one. */
function weightOf(resources: ManifestField): number | undefined {
  const fields = Object.keys(UNITS).map((resource) => resources.at(resource, "overQuotaWeight"));
  const [first, ...others] = fields.filter((field) => numberIn(field) !== undefined);
  for (const other of others) {
    if (other.value !== first?.value) other.note(`is ignored: a queue has one weight, which is ${first?.value}`);
  }
  return first && Math.max(Number(first.value), LEAST_WEIGHT);
}

/** One time protects a task here from both kinds of preemption, so it is the longer. */
function minRuntimeOf(spec: ManifestField): string | undefined {
  const fields = [spec.at("preemptMinRuntime"), spec.at("reclaimMinRuntime")];
  const [preempt = 0, reclaim = 0] = fields.map((field) => {
    try {
      return parseDuration(field.text() ?? 0);
    } catch {
      throw field.fault("must be a duration, such as 30s or 1h30m");
    }
  });
  const longer = fields[preempt < reclaim ? 1 : 0];
  if (preempt !== reclaim) longer?.note("protects its tasks both from higher priorities and from other queues");
  return longer?.text() ?? fields[1]?.text();
}

function numberIn(field: ManifestField): number | undefined {
  const value = field.take();
  if (value === undefined || (typeof value === "number" && (value === UNLIMITED || (value >= 0 && value < 1e15))))
    return value;
  throw field.fault("must be a number with no unit, 0 or more, or else -1");
}
