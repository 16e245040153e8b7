// Turns other schedulers' queue objects into Muster's queues.
import { DEFAULT_QUEUE } from "../../model/schemas/queue.ts";
import type { Conversions } from "../foreign/conversion.ts";
import { leftOut, one } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope } from "../foreign/metadata.ts";
import { groupOf } from "../kinds/index.ts";
import { mappingAt, textAt } from "../tree.ts";
import { fromElasticQuota } from "./elastic-quota.ts";
import { fromKaiQueue } from "./kai.ts";
import { KUEUE_KINDS, KueueObjects } from "./kueue/objects.ts";
import { refuseSlips } from "./slips.ts";
import { fromVolcanoQueue, fromVolcanoRoot, ROOT } from "./volcano.ts";
import { fromYunikorn, isYunikornConfig, YUNIKORN_FILE } from "./yunikorn/config.ts";

export const QUEUE_KINDS = [...KUEUE_KINDS, "Queue", "ElasticQuota"];

type Dialect = "yunikorn" | "kueue" | "volcano" | "kai" | "quota";

export function isAboutQueues(value: unknown): boolean {
  return dialectOf(value) !== undefined;
}

/** Converts the queue objects of some files. They are given together, since they refer to each other by name. */
export class QueueConverter {
  readonly #kueue: KueueObjects;
  readonly #volcano: ReadonlyMap<string | undefined, unknown>;
  readonly #kai: ReadonlyMap<string | undefined, unknown>;

  constructor(values: readonly unknown[]) {
    this.#kueue = new KueueObjects(values.filter((value) => dialectOf(value) === "kueue"));
    const byName = (dialect: Dialect): Map<string | undefined, unknown> =>
      new Map(
        values.flatMap((value) => (dialectOf(value) === dialect ? [[textAt(value, ["metadata", "name"]), value]] : [])),
      );
    this.#volcano = byName("volcano");
    this.#kai = byName("kai");
  }

  /** Returns undefined for an object that has nothing to do with queues. */
  convert(value: object, onlyJobs = false): Conversions<object> | undefined {
    const result = this.#convert(value, onlyJobs);
    refuseSlips(result?.warnings ?? []);
    return result;
  }

  #convert(value: object, onlyJobs: boolean): Conversions<object> | undefined {
    const dialect = dialectOf(value);
    if (dialect && onlyJobs) return notForSubmit(value);
    if (dialect === "yunikorn") return fromYunikorn(value);
    if (dialect === "kueue") return this.#kueue.convert(value);
    if (dialect === "volcano" && textAt(value, ["metadata", "name"]) === ROOT) {
      return fromVolcanoRoot(value, this.#volcano.has(DEFAULT_QUEUE));
    }
    if (dialect === "volcano")
      return one(fromVolcanoQueue(value, { find: (name) => this.#volcano.get(name), isFromFile: true }));
    if (dialect === "kai") return one(fromKaiQueue(value, (name) => this.#kai.get(name)));
    if (dialect === "quota") return one(fromElasticQuota(value, { isFromFile: true }));
    return textAt(value, YUNIKORN_FILE)?.includes("partitions:") ? settingsBeside(value) : undefined;
  }
}

function dialectOf(value: unknown): Dialect | undefined {
  if (isYunikornConfig(value)) return "yunikorn";
  const [group, kind = ""] = [groupOf(value), textAt(value, ["kind"])];
  if (group === "kueue.x-k8s.io" && KUEUE_KINDS.includes(kind)) return "kueue";
  if (group === "scheduling.volcano.sh" && kind === "Queue") return "volcano";
  if (group === "scheduling.run.ai" && kind === "Queue") return "kai";
  return /^scheduling\.(x-k8s|sigs\.k8s)\.io$/.test(group) && kind === "ElasticQuota" ? "quota" : undefined;
}

function notForSubmit(value: unknown): Conversions<object> {
  const why = 'is about queues, and is left out; use "muster apply"';
  if (!isYunikornConfig(value)) return leftOut(value, why);
  const [key = ""] = Object.keys(mappingAt(value, []));
  return { made: [], warnings: [{ path: [key], message: `${key}: this ${why}` }] };
}

/** Warns of the other settings in YuniKorn's ConfigMap, whose queues were read as a document of their own. */
function settingsBeside(configMap: unknown): Conversions<object> {
  const object = ManifestField.of(configMap);
  readEnvelope(object).take();
  object.at(...YUNIKORN_FILE).take();
  return { made: [], warnings: object.warnings() };
}
