// Turns other schedulers' queue objects into Muster's queues.
import type { Conversions } from "../foreign/conversion.ts";
import { leftOut, one } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope } from "../foreign/metadata.ts";
import { groupOf } from "../kinds/index.ts";
import { textAt } from "../tree.ts";
import { fromElasticQuota } from "./elastic-quota.ts";
import { KUEUE_KINDS, KueueObjects } from "./kueue.ts";
import { fromVolcanoQueue, ROOT } from "./volcano.ts";
import { fromYunikorn, isYunikornConfig, YUNIKORN_FILE } from "./yunikorn.ts";

export const QUEUE_KINDS = [...KUEUE_KINDS, "Queue", "ElasticQuota"];

export function isAboutQueues(value: unknown): boolean {
  return dialectOf(value) !== undefined;
}

/** Converts the queue objects of some files. They are given together, since they refer to each other by name. */
export class QueueConverter {
  readonly #kueue: KueueObjects;
  readonly #volcano: ReadonlyMap<string | undefined, unknown>;

  constructor(values: readonly unknown[]) {
    this.#kueue = new KueueObjects(values.filter((value) => dialectOf(value) === "kueue"));
    const volcano = values.filter((value) => dialectOf(value) === "volcano");
    this.#volcano = new Map(volcano.map((value) => [textAt(value, ["metadata", "name"]), value]));
  }

  /** Returns undefined for an object that has nothing to do with queues. */
  convert(value: object, onlyJobs = false): Conversions<object> | undefined {
    const dialect = dialectOf(value);
    if (dialect && onlyJobs) return notForSubmit(value);
    if (dialect === "yunikorn") return fromYunikorn(value);
    if (dialect === "kueue") return this.#kueue.convert(value);
    if (dialect === "volcano" && textAt(value, ["metadata", "name"]) === ROOT) {
      return leftOut(value, "is left out: Muster has no queue above all others");
    }
    if (dialect === "volcano") return one(fromVolcanoQueue(value, { find: (name) => this.#volcano.get(name) }));
    if (dialect === "quota") return one(fromElasticQuota(value));
    return textAt(value, YUNIKORN_FILE)?.includes("partitions:") ? settingsBeside(value) : undefined;
  }
}

function dialectOf(value: unknown): "yunikorn" | "kueue" | "volcano" | "quota" | undefined {
  if (isYunikornConfig(value)) return "yunikorn";
  const [group, kind = ""] = [groupOf(value), textAt(value, ["kind"])];
  if (group === "kueue.x-k8s.io" && KUEUE_KINDS.includes(kind)) return "kueue";
  if (group === "scheduling.volcano.sh" && kind === "Queue") return "volcano";
  return /^scheduling\.(x-k8s|sigs\.k8s)\.io$/.test(group) && kind === "ElasticQuota" ? "quota" : undefined;
}

function notForSubmit(value: unknown): Conversions<object> {
  const why = 'is about queues, and is left out; use "muster apply"';
  if (!isYunikornConfig(value)) return leftOut(value, why);
  return { made: [], warnings: [{ path: ["partitions"], message: `partitions: this ${why}` }] };
}

/** Warns of the other settings in YuniKorn's ConfigMap, whose queues were read as a document of their own. */
function settingsBeside(configMap: unknown): Conversions<object> {
  const object = ManifestField.of(configMap);
  readEnvelope(object).take();
  object.at(...YUNIKORN_FILE).take();
  return { made: [], warnings: object.warnings() };
}
