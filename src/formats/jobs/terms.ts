// What all of Kubernetes' jobs say in the same way: their name, queue, clusters and times.

import { formatDuration } from "../../model/duration.ts";
import { LIMITS } from "../../model/limits.ts";
import { type JobManifest, jobManifest } from "../../model/schemas/job.ts";
import { OTHERS_GANG_MARKS } from "../dialects/gangs.ts";
import { SECONDS_MARKS } from "../dialects/time-limit.ts";
import { type Conversion, Origins } from "../foreign/conversion.ts";
import type { ManifestField } from "../foreign/field.ts";
import { readEnvelope, unlessEmpty } from "../foreign/metadata.ts";
import { innerMetadataOf, type JobKind, type JobKinds, KUEUE_QUEUE, queueNamedBy } from "../kinds/index.ts";

export type SpecDraft = JobManifest["spec"];
export type GroupDraft = SpecDraft["groups"][number];

/** The settings that the command line gives. They win over the manifest's. */
export interface JobOverrides {
  readonly queue?: string;
  readonly clusters?: readonly string[];
  /** The objects in the job's files that are neither jobs nor queues. */
  readonly beside?: readonly unknown[];
  /** The kinds of job, if an admin has described more than the built-in ones. */
  readonly kinds?: JobKinds;
  /** True for the object that a schedule makes each time, which is converted only to be checked. */
  readonly isRun?: boolean;
}

/** The API server puts these labels on a batch Job and its template, and they would tie a new Job to the old one. */
export const GENERATED_LABELS = ["controller-uid", "job-name"].flatMap((key) => [key, `batch.kubernetes.io/${key}`]);

/** The labels that Muster sets on what it makes. */
const OWN_LABELS = ["installation", "cluster", "job", "task", "demand"].map((key) => `muster.dev/${key}`);

const DURATIONS = [
  ["timeLimit", "muster.dev/time-limit"],
  ["pendingTtl", "muster.dev/pending-ttl"],
  ["ttl", "muster.dev/ttl"],
] as const;

/** A job of Muster's that is being made from an object. */
export class JobDraft {
  readonly origins = new Origins();
  readonly spec: Partial<SpecDraft> = {};
  /** The other objects in the job's files that the job has a use for. */
  readonly used = new Set<unknown>();
  readonly #holders: readonly ManifestField[];
  readonly #metadata: JobManifest["metadata"];

  constructor(
    readonly kind: JobKind,
    readonly object: ManifestField,
    readonly overrides: JobOverrides,
  ) {
    const metadata = readEnvelope(object);
    const holders = [metadata, ...innerMetadataOf(kind, object.value).map((path) => object.at(...path))];
    const marked = (key: string, part = "annotations"): ManifestField =>
      holders.map((holder) => holder.at(part, key)).find(({ isSet }) => isSet) ?? metadata.at(part, key);
    const named = queueNamedBy(kind, object.value);
    const queue = object.at(...(named?.path ?? ["metadata", "labels", KUEUE_QUEUE]));
    queue.take();
    this.set("queue", overrides.queue ?? named?.queue, overrides.queue ? object : queue);
    const cluster = marked("muster.dev/cluster");
    const clusters = cluster.text()?.split(/\s*,\s*/);
    this.set("clusters", overrides.clusters?.slice() ?? clusters, overrides.clusters ? object : cluster);

    for (const [place, key] of SECONDS_MARKS) this.setSeconds("timeLimit", marked(key, place));
    if (kind.ttlSeconds) this.setSeconds("ttl", object.at(...kind.ttlSeconds));
    for (const [key, annotation] of DURATIONS) this.set(key, marked(annotation).text(), marked(annotation));

    const suspend = kind.suspend && object.at(...kind.suspend);
    // Under Kueue, `suspend` only keeps the job from starting before its turn.
    if (suspend?.flag() && !metadata.at("labels", KUEUE_QUEUE).isSet) {
      suspend.warn('is ignored: the job starts when its turn comes, unless "muster suspend" holds it');
    }
    for (const holder of holders) for (const key of OWN_LABELS) holder.at("labels", key).forbid("is set by Muster");
    this.#holders = holders;
    this.#metadata = this.#identify(metadata);
  }

  get isLocal(): boolean {
    return this.spec.clusters?.includes("local") ?? false;
  }

  set<Key extends keyof SpecDraft>(key: Key, value: SpecDraft[Key] | undefined, from: ManifestField): void {
    if (value === undefined) return;
    this.spec[key] = value;
    this.origins.add(["spec", key], from.path);
  }

  setSeconds(key: "timeLimit" | "ttl" | "gracePeriod", from: ManifestField): void {
    const seconds = from.text();
    if (seconds !== undefined && !/^\d+$/.test(seconds)) throw from.fault("must be a whole number of seconds");
    this.set(key, seconds && formatDuration(Number(seconds) * 1000), from);
  }

  finish(groups: GroupDraft[]): Conversion<JobManifest> {
    for (const holder of this.#holders) warnOfGangMarks(holder);
    const { object, companions, ...rest } = this.spec;
    const manifest: JobManifest = {
      apiVersion: "muster.dev/v1",
      kind: "Job",
      metadata: this.#metadata,
      spec: { ...rest, groups, object, companions },
    };
    return { ...this.origins.checked(jobManifest, manifest), warnings: this.object.warnings() };
  }

  #identify(metadata: ManifestField): JobManifest["metadata"] {
    const prefix = metadata.at("generateName").text();
    const name = prefix === undefined ? metadata.at("name").requiredText() : (metadata.at("name").text() ?? prefix);
    metadata.at("namespace").warn("is not kept: a job's pods are made in the namespace of its queue");
    const labels = metadata.at("labels").strings();
    for (const key of GENERATED_LABELS) delete labels[key];
    this.origins.add(["metadata"], metadata.path);
    return { name: name.slice(0, LIMITS.nameLength).replace(/[-.]+$/, ""), labels: unlessEmpty(labels) };
  }
}

function warnOfGangMarks(metadata: ManifestField): void {
  for (const mark of [...metadata.at("labels").fields(), ...metadata.at("annotations").fields()]) {
    if (!mark.isRead && OTHERS_GANG_MARKS.includes(mark.key)) mark.warn("is for another scheduler, and has no effect");
  }
}

/** Lowers `minReplicas` until the groups need `total` tasks to start, and says whether that could be done. */
export function lowerMinimum(groups: readonly GroupDraft[], total: number): boolean {
  const least = ({ replicas = 1, minReplicas = replicas }: GroupDraft): number => minReplicas;
  let excess = groups.reduce((sum, group) => sum + least(group), 0) - total;
  for (const group of groups.toReversed()) {
    const cut = group.minReplicas === undefined ? Math.min(excess, least(group) - 1) : 0;
    if (cut <= 0) continue;
    group.minReplicas = least(group) - cut;
    excess -= cut;
  }
  return excess <= 0;
}
