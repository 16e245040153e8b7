import type { ObservedPod, Placeholder, WaitReason } from "../../../executors/pods.ts";
import { type Amounts, amountsKey, NOTHING, toResources } from "../../../model/resources.ts";
import type { Group } from "../../../model/schemas/job.ts";
import type { Allocation } from "../../../scheduler/types.ts";
import type { JobSource, ObservedDefinition, ObservedFields } from "../../../store/observed-record.ts";
import type { JobDefinition, JobRecord } from "../../../store/records.ts";
import { LiveJob, type LiveTask } from "../../jobs/index.ts";
import type { JobObjects } from "./owners/job-objects.ts";

/** A placeholder's allocations that no pod has taken, and the key of the remainder that they stand for. */
export type Unclaimed = { readonly allocations: readonly Allocation[]; readonly key: string };

/** A job whose pods something else makes. Its tasks appear over time, and Muster only places them. */
export class ObservedJob extends LiveJob {
  declare readonly record: JobRecord & ObservedFields;
  declare readonly definition: JobDefinition & ObservedDefinition;
  /** Each task's pod as it was last seen. This and `objects` are empty until the cluster has been read. */
  readonly pods = new Map<LiveTask, ObservedPod>();
  objects: JobObjects | undefined;
  /** The placeholder that one of the pods declares for them all. */
  declaredPlaceholder: Placeholder | undefined;
  /** Whether a pod has said that its owner makes some pods only once others are bound, and that it has several units. */
  isStaged = false;
  hasUnits = false;
  /** Whether a pod has declared a topology. */
  hasTopology = false;
  /** Whether the pods' topologies differ, so that each holds only for the pods that have it. */
  isDivided = false;
  /** The longest grace period of the job's pods. */
  longestGraceMs: number | undefined;
  /** All that the placeholder was for when it was last looked at. */
  heldFor: { readonly total: Amounts; readonly unit: string | undefined } | undefined;
  /** The tasks of each group of each of the job's demands. A demand's further groups are for unclaimed allocations. */
  demands = new Map<string, LiveTask[][]>();
  unclaimed: Unclaimed | undefined;
  /** The key of the placeholder's remainder, while the job requests that. */
  wantedUnclaimed: string | undefined;
  /** Why the job requests nothing, though tasks wait. */
  obstacle: WaitReason | undefined;
  /** When the waiting pods are next told why they wait, and how often they have been told. */
  notice = { atMs: 0, count: 0 };
  /** What the cluster has been asked to do to the job's objects since it was last read. */
  operation: { readonly name: string; isDone: boolean } | undefined;
  /** Most pods are just like the one before them. */
  #lastJoined: (Pick<ObservedPod, "needs" | "role"> & { readonly at: number }) | undefined;

  get source(): JobSource {
    if (!this.definition.source) throw new Error(`${this.id} has no source`);
    return this.definition.source;
  }

  get isEnding(): boolean {
    return this.state === "Killing" || this.state === "Failing";
  }

  /** Once the object is made, the owner of the pods decides which of them it can do without. */
  override get isElastic(): boolean {
    return !this.definition.source && super.isElastic;
  }

  /** The job was submitted, and its object is not known to exist yet. */
  get awaitsObject(): boolean {
    return this.source.submitted !== undefined && this.record.objects === undefined;
  }

  get mayBeRedeclared(): boolean {
    return !this.source.submitted && !this.isEnding && this.record.startedAtMs === undefined && !this.isPlaced;
  }

  /** Drops all that is known of the job's cluster, for a job that has no pod there and may go to another. */
  forgetCluster(): void {
    this.demands.clear();
    this.shapesOn.clear();
    this.notice = { atMs: 0, count: 0 };
    this.objects = this.operation = this.wantedUnclaimed = this.obstacle = undefined;
  }

  /** Pods of one role and size are one group. Counts the pod into its group, and gives that group's position. */
  joinGroup(pod: ObservedPod): number {
    const last = this.#lastJoined;
    const isLikeLast = last?.needs === pod.needs && last.role === pod.role && !this.source.submitted;
    const at = isLikeLast ? last.at : this.#groupFor(pod);
    this.#lastJoined = { needs: pod.needs, role: pod.role, at };
    const [group, replicas] = [this.group(at), (this.record.made[at] ?? 0) + 1];
    if (replicas > group.replicas) this.#setGroups(this.spec.groups.with(at, { ...group, replicas }));
    return at;
  }

  /** Finds the pod's group, or adds an empty one. */
  #groupFor({ role = "main", image, needs: { resources } }: ObservedPod): number {
    const base =
      role
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .replace(/^[^a-z]+/, "")
        .slice(0, 24)
        .replace(/-$/, "") || "main";
    const { groups } = this.spec;
    const size = amountsKey(resources);
    const named = groups.map(({ name }) => name === base || name.startsWith(`${base}--`));
    let at = this.#declaredGroupOf(role, size);
    if (at < 0) at = this.shapes.findIndex((shape, each) => named[each] && amountsKey(shape.resources) === size);
    if (at >= 0) return at;
    const others = named.filter(Boolean).length;
    const name = others === 0 ? base : `${base}--${others + 1}`;
    at = groups.length;
    this.update({ completed: Object.assign([...this.record.completed], { [at]: 0 }) });
    this.#setGroups([...groups, { name, replicas: 0, image, resources: toResources(resources) }]);
    // Later pods are compared with exactly what this one needs.
    this.shapes[at] = { resources };
    return at;
  }

  #setGroups(groups: Group[]): void {
    this.revise({ ...this.definition, spec: { ...this.spec, groups } });
  }

  /** A pod that names no role of a submitted object counts as one still to come, or the placeholder would block it. */
  #declaredGroupOf(role: string, size: string): number {
    const groups = this.source.submitted?.groups ?? [];
    const named = groups.findIndex(({ name }) => name === role);
    // A role that had no pods at first has no group yet.
    if (named >= 0 || groups.length === 0 || Object.hasOwn(this.record.roles ?? {}, role)) return named;
    const open = [...groups.keys()].filter((at) => this.unmade(at) > 0);
    return open.find((at) => amountsKey(this.shapes[at]?.resources ?? NOTHING) === size) ?? open[0] ?? -1;
  }

  /** A submitted object may end without having made all the pods that it declared. */
  override unmade(at: number): number {
    return this.state === "Completed" && this.definition.source ? 0 : super.unmade(at);
  }
}

/** Whether the job has pods that something else makes. A submitted object has none until it has been placed. */
export function isObserved(job: LiveJob | undefined): job is ObservedJob {
  return job instanceof ObservedJob && job.definition.source !== undefined;
}

export function roleOf({ role = "main" }: ObservedPod): string {
  return role;
}

/** The name by which a gang or a placeholder counts the pod. */
export function memberOf(pod: ObservedPod): string {
  return pod.member ?? roleOf(pod);
}

/** When the job began to be idle. The first call starts the count. */
export function idleSince(job: ObservedJob): number {
  const { idleSinceMs = job.nowMs } = job.record;
  job.update({ idleSinceMs });
  return idleSinceMs;
}
