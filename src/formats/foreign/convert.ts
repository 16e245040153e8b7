// Turns the manifests of some files into Muster's, whichever system they were written for.
import { type Issue, MusterError } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { quote } from "../../model/wording.ts";
import { convertJob, KNOWN_JOBS } from "../jobs/convert.ts";
import type { JobOverrides } from "../jobs/terms.ts";
import { groupOf, JOB_KINDS, jobKindOf } from "../kinds/table.ts";
import { fromElasticQuota } from "../queues/elastic-quota.ts";
import { KUEUE_KINDS, KueueObjects } from "../queues/kueue.ts";
import { fromVolcanoQueue, ROOT } from "../queues/volcano.ts";
import { fromYunikorn, isYunikornConfig, YUNIKORN_FILE } from "../queues/yunikorn.ts";
import { type Located, stopAtFault, withPlaces } from "../source.ts";
import { textAt, valueAt, withValue } from "../tree.ts";
import type { Conversions, Converted } from "./conversion.ts";
import { ManifestField } from "./field.ts";
import { isForeign, readEnvelope } from "./metadata.ts";

const KINDS = [...JOB_KINDS.map(({ kind }) => kind), ...KUEUE_KINDS, "Queue", "ElasticQuota"];

export interface ConvertOptions extends JobOverrides {
  /** If this is true, queues are left out, with a warning. */
  readonly onlyJobs?: boolean;
}

export interface Converts {
  readonly manifests: Located<object>[];
  /** Each warning starts with its file and line. */
  readonly warnings: string[];
}

export function convertManifests(
  documents: readonly Located<object>[],
  options: ConvertOptions = {},
  onFault = stopAtFault,
): Converts {
  const converter = new Converter(documents.map(({ value }) => value));
  const [manifests, implied]: [Located<object>[], Located<object>[]] = [[], []];
  const warnings: string[] = [];
  let faulty = 0;
  // Jobs go first, since only they show whether the other objects in their files are used or left out.
  const inOrder = documents.toSorted((a, b) => Number(mayServeJob(a.value)) - Number(mayServeJob(b.value)));
  for (const { value, locate } of inOrder) {
    const located = ({ manifest, origin }: Converted<object>): Located<object> => ({
      value: manifest,
      locate: (path) => locate(origin(path)),
    });
    try {
      const result = converter.convert(value, options);
      manifests.push(...result.made.map(located));
      implied.push(...(result.implied ?? []).map(located));
      warnings.push(...result.warnings.map(({ path, message }) => `${locate(path)}: ${message}`));
    } catch (error) {
      onFault(withPlaces(error, locate));
      if (++faulty >= LIMITS.faults) break;
    }
  }
  // A file of flavors alone is one step of setting Kueue up, and no fault.
  const isAboutQueues = !options.onlyJobs && documents.some(({ value }) => dialectOf(value));
  if (manifests.length + faulty === 0 && documents.length > 0 && !isAboutQueues) {
    const nothing = `${documents[0]?.locate([])}: there is no ${options.onlyJobs ? "job" : "job or queue"} in it`;
    throw new MusterError("Invalid", [...warnings, nothing].join("\n"));
  }
  return { manifests: [...unnamed(implied, manifests), ...manifests], warnings };
}

/** A parent that several queues imply is made once, and one that is written out wins. */
function unnamed(implied: readonly Located<object>[], written: readonly Located<object>[]): Located<object>[] {
  const title = ({ value }: Located): string => `${textAt(value, ["kind"])} ${textAt(value, ["metadata", "name"])}`;
  const seen = new Set(written.map(title));
  return implied.filter((queue) => !seen.has(title(queue)) && seen.add(title(queue)));
}

class Converter {
  readonly #kueue: KueueObjects;
  readonly #volcano: ReadonlyMap<string | undefined, unknown>;
  readonly #beside: readonly unknown[];
  readonly #used = new Set<unknown>();

  constructor(values: readonly unknown[]) {
    this.#beside = values.filter(mayServeJob);
    this.#kueue = new KueueObjects(values.filter((value) => dialectOf(value) === "kueue"));
    const volcano = values.filter((value) => dialectOf(value) === "volcano");
    this.#volcano = new Map(volcano.map((value) => [textAt(value, ["metadata", "name"]), value]));
  }

  convert(value: object, options: ConvertOptions): Conversions<object> {
    const dialect = dialectOf(value);
    if (dialect && options.onlyJobs) return leftOut(value, 'is about queues, and is left out; use "muster apply"');
    if (dialect === "yunikorn") return fromYunikorn(value);
    if (dialect === "kueue") return this.#kueue.convert(value);
    if (dialect === "volcano" && textAt(value, ["metadata", "name"]) === ROOT) {
      return leftOut(value, "is left out: Muster has no queue above all others");
    }
    if (dialect === "volcano") return one(fromVolcanoQueue(value, { find: (name) => this.#volcano.get(name) }));
    if (dialect === "quota") return one(fromElasticQuota(value));
    if (!isForeign(value))
      return one({ manifest: withOverrides(value, options), origin: (path) => path, warnings: [] });
    if (jobKindOf(value)) return this.#job(value, options);
    if (this.#used.has(value)) return { made: [], warnings: [] };
    if (textAt(value, YUNIKORN_FILE)?.includes("partitions:")) return settingsBeside(value);
    refuseSlip(value);
    const hint = /Job|Set$|Workflow|Application/.test(`${textAt(value, ["kind"])}`)
      ? ` (Muster takes a ${KNOWN_JOBS})`
      : "";
    return leftOut(value, `is not a job or a queue that Muster knows, and is left out; create it with kubectl${hint}`);
  }

  #job(value: object, options: ConvertOptions): Conversions<object> {
    const { used, ...job } = convertJob(value, { ...options, beside: this.#beside });
    for (const each of used) this.#used.add(each);
    return one(job);
  }
}

function mayServeJob(value: unknown): boolean {
  return ["ConfigMap", "Service", "PodGroup"].includes(textAt(value, ["kind"]) ?? "");
}

function dialectOf(value: unknown): "yunikorn" | "kueue" | "volcano" | "quota" | undefined {
  if (isYunikornConfig(value)) return "yunikorn";
  const [group, kind = ""] = [groupOf(value), textAt(value, ["kind"])];
  if (group === "kueue.x-k8s.io" && KUEUE_KINDS.includes(kind)) return "kueue";
  if (group === "scheduling.volcano.sh" && kind === "Queue") return "volcano";
  return /^scheduling\.(x-k8s|sigs\.k8s)\.io$/.test(group) && kind === "ElasticQuota" ? "quota" : undefined;
}

/** A misspelt kind must not pass for an unrelated object in the job's file. */
function refuseSlip(value: unknown): void {
  const kind = ManifestField.of(value).at("kind");
  const letters = kind.requiredText().normalize("NFKC").toLowerCase().replace(/\W|s$/g, "");
  const meant = KINDS.find((known) => known.toLowerCase() === letters);
  if (meant === undefined) return;
  const spelt = withValue(value, ["kind"], meant);
  if (jobKindOf(spelt) || dialectOf(spelt))
    throw kind.fault(`unknown kind ${quote(kind.requiredText())}; did you mean "${meant}"?`);
}

function one(made: Converted<object> & Omit<Conversions<object>, "made">): Conversions<object> {
  return { ...made, made: [made] };
}

/** Warns of the other settings in YuniKorn's ConfigMap, whose queues were read as a document of their own. */
function settingsBeside(configMap: unknown): Conversions<object> {
  const object = ManifestField.of(configMap);
  readEnvelope(object).take();
  object.at(...YUNIKORN_FILE).take();
  return { made: [], warnings: object.warnings() };
}

function leftOut(value: unknown, why: string): Conversions<object> {
  const object = ManifestField.of(value);
  const isConfig = isYunikornConfig(value);
  const title = isConfig ? [] : [object.at("kind").requiredText(), textAt(value, ["metadata", "name"]) ?? []].flat();
  const message = `${isConfig ? "partitions: this" : `kind: ${title.join(" ").slice(0, 200)}`} ${why}`;
  const warning: Issue = { path: [isConfig ? "partitions" : "kind"], message };
  return { made: [], warnings: [warning] };
}

/** Applies the command line's overrides to one of Muster's own jobs. */
function withOverrides(manifest: object, { queue, clusters }: JobOverrides): object {
  if ((textAt(manifest, ["kind"]) ?? "Job") !== "Job" || valueAt(manifest, ["spec"]) === undefined) return manifest;
  const inQueue = queue === undefined ? manifest : withValue(manifest, ["spec", "queue"], queue);
  return clusters === undefined ? inQueue : withValue(inQueue, ["spec", "clusters"], clusters);
}
