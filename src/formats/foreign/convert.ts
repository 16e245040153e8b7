// Turns the manifests of some files into Muster's, whichever system they were written for.

import { MusterError } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { JobManifest } from "../../model/schemas/job.ts";
import { quote } from "../../model/wording.ts";
import { SERVING_KINDS } from "../jobs/beside.ts";
import { convertJob, knownJobs } from "../jobs/convert.ts";
import { type ConvertedPod, joinPods } from "../jobs/pod-gangs/join.ts";
import { type Member, memberOf } from "../jobs/pod-gangs/members.ts";
import type { JobOverrides } from "../jobs/terms.ts";
import { groupOf, JOB_KINDS, jobKindOf } from "../kinds/table.ts";
import { isAboutQueues, QUEUE_KINDS, QueueConverter } from "../queues/convert.ts";
import { type Located, stopAtFault, withPlaces } from "../source.ts";
import { textAt, valueAt, withValue } from "../tree.ts";
import { type Conversions, type Converted, leftOut, one } from "./conversion.ts";
import { ManifestField } from "./field.ts";
import { isForeign } from "./metadata.ts";

const KINDS = [...JOB_KINDS.map(({ kind }) => kind), ...QUEUE_KINDS];

export interface ConvertOptions extends JobOverrides {
  /** If this is true, queues are left out, with a warning. */
  readonly onlyJobs?: boolean;
  /** Called for an object of a custom kind that is not known, and that a server might know as a job. */
  onCustomKind?(): void;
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
  const gangs = new Map<string, { readonly at: number; readonly pods: [ConvertedPod, ...ConvertedPod[]] }>();
  let faulty = 0;
  // Jobs go first, since only they show whether the other objects in their files are used or left out.
  const inOrder = documents.toSorted((a, b) => Number(mayServeJob(a.value)) - Number(mayServeJob(b.value)));
  for (const { value, locate } of inOrder) {
    const located = ({ manifest, origin }: Converted<object>): Located<object> => ({
      value: manifest,
      locate: (path) => locate(origin(path)),
    });
    try {
      const member = converter.memberOf(value);
      const result = converter.convert(member?.alone ?? value, options);
      const made = result.made.map(located);
      const pod = member && { member, locate, job: made[0] as Located<JobManifest> };
      const gang = pod && gangs.get(pod.member.key);
      // A gang's job takes the place of its first Pod.
      if (pod && !gang) gangs.set(pod.member.key, { at: manifests.length, pods: [pod] });
      if (pod && gang) gang.pods.push(pod);
      else manifests.push(...made);
      implied.push(...(result.implied ?? []).map(located));
      warnings.push(...result.warnings.map(({ path, message }) => `${locate(path)}: ${message}`));
    } catch (error) {
      onFault(withPlaces(error, locate));
      if (++faulty >= LIMITS.faults) break;
    }
  }
  // A gang that has lost a Pod to a fault would only be refused for that too.
  for (const { at, pods } of faulty === 0 ? gangs.values() : []) {
    try {
      manifests[at] = joinPods(pods);
    } catch (error) {
      onFault(error);
    }
  }
  // A file of flavors alone is one step of setting Kueue up, and no fault.
  const hasQueues = !options.onlyJobs && documents.some(({ value }) => isAboutQueues(value));
  if (manifests.length + faulty === 0 && documents.length > 0 && !hasQueues) {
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
  readonly #queues: QueueConverter;
  readonly #beside: readonly unknown[];
  readonly #used = new Set<unknown>();

  constructor(values: readonly unknown[]) {
    this.#beside = values.filter(mayServeJob);
    this.#queues = new QueueConverter(values);
  }

  memberOf(value: object): Member | undefined {
    const member = memberOf(value, this.#beside);
    for (const each of member?.used ?? []) this.#used.add(each);
    return member;
  }

  convert(value: object, options: ConvertOptions): Conversions<object> {
    const queues = this.#used.has(value) ? undefined : this.#queues.convert(value, options.onlyJobs);
    if (queues) return queues;
    if (!isForeign(value))
      return one({ manifest: withOverrides(value, options), origin: (path) => path, warnings: [] });
    if (jobKindOf(value, options.kinds)) return this.#job(value, options);
    if (this.#used.has(value)) return { made: [], warnings: [] };
    refuseSlip(value);
    if (groupOf(value).includes(".") && !groupOf(value).endsWith(".k8s.io")) options.onCustomKind?.();
    const hint = /Job|Set$|Workflow|Application/.test(`${textAt(value, ["kind"])}`)
      ? ` (Muster takes a ${knownJobs(options.kinds)})`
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
  return SERVING_KINDS.includes(textAt(value, ["kind"]) ?? "");
}

/** A misspelt kind must not pass for an unrelated object in the job's file. */
function refuseSlip(value: unknown): void {
  const kind = ManifestField.of(value).at("kind");
  const letters = kind.requiredText().normalize("NFKC").toLowerCase().replace(/\W|s$/g, "");
  const meant = KINDS.find((known) => known.toLowerCase() === letters);
  if (meant === undefined) return;
  const spelt = withValue(value, ["kind"], meant);
  if (jobKindOf(spelt) || isAboutQueues(spelt))
    throw kind.fault(`unknown kind ${quote(kind.requiredText())}; did you mean "${meant}"?`);
}

/** Applies the command line's overrides to one of Muster's own jobs. */
function withOverrides(manifest: object, { queue, clusters }: JobOverrides): object {
  if ((textAt(manifest, ["kind"]) ?? "Job") !== "Job" || valueAt(manifest, ["spec"]) === undefined) return manifest;
  const inQueue = queue === undefined ? manifest : withValue(manifest, ["spec", "queue"], queue);
  return clusters === undefined ? inQueue : withValue(inQueue, ["spec", "clusters"], clusters);
}
