import type { ObservedPod, Placeholder, WaitReason } from "../../../executors/pods.ts";
import { amountsKey, NOTHING, toResources } from "../../../model/resources.ts";
import type { Allocation } from "../../../scheduler/types.ts";
import type { JobSource, ObservedDefinition, ObservedFields } from "../../../store/observed-record.ts";
import type { JobDefinition, JobRecord } from "../../../store/records.ts";
import { LiveJob, type LiveTask } from "../../jobs/index.ts";
import type { JobObjects } from "./owners/job-objects.ts";

/** A job whose pods something else makes. Its tasks appear over time, and Muster only places them. */
export class ObservedJob extends LiveJob {
  declare readonly record: JobRecord & ObservedFields;
  declare readonly definition: JobDefinition & ObservedDefinition;
  /** What each of its tasks' pods last looked like. This and its objects are empty until the cluster has been read. */
  readonly pods = new Map<LiveTask, ObservedPod>();
  objects: JobObjects | undefined;
  /** The room that one of its pods declares for them all. */
  declaredPlaceholder: Placeholder | undefined;
  /** For each demand that the scheduler has of it, the tasks of each of that demand's groups. Groups after those are spare. */
  demands = new Map<string, LiveTask[][]>();
  /** Room that no pod has yet, and the key of what it was asked for as. */
  unclaimed: { readonly allocations: readonly Allocation[]; readonly key: string } | undefined;
  /** The key of the spare room that it asks for. */
  wantedUnclaimed: string | undefined;
  /** Why it asks for no room, though tasks wait. */
  obstacle: WaitReason | undefined;
  /** When its waiting pods are next told why, and how often they have been. */
  notice = { atMs: 0, count: 0 };
  /** What its cluster has been asked to do about its objects, since it was last read. */
  operation: { readonly name: string; isDone: boolean } | undefined;

  get source(): JobSource {
    if (!this.definition.source) throw new Error(`${this.id} has no source`);
    return this.definition.source;
  }

  get isEnding(): boolean {
    return this.state === "Killing" || this.state === "Failing";
  }

  /** Its owner decides which pods it can do without. */
  override get isElastic(): boolean {
    return !this.definition.source && super.isElastic;
  }

  /** It was submitted, and its object is not known to exist yet. */
  get awaitsObject(): boolean {
    return this.source.submitted !== undefined && this.record.objects === undefined;
  }

  get mayBeRedeclared(): boolean {
    return !this.source.submitted && !this.isEnding && this.record.startedAtMs === undefined && !this.isPlaced;
  }

  /** Pods of one role and size are one group. Counts the pod into its group, and gives that group's position. */
  joinGroup({ role = "main", image, needs: { resources } }: ObservedPod): number {
    const base =
      role
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .replace(/^[^a-z]+/, "")
        .slice(0, 24)
        .replace(/-$/, "") || "main";
    const groups = [...this.spec.groups];
    const size = amountsKey(resources);
    const named = groups.map(({ name }) => name === base || name.startsWith(`${base}--`));
    let at = this.#declaredGroupOf(role, size);
    if (at < 0) at = this.shapes.findIndex((shape, each) => named[each] && amountsKey(shape.resources) === size);
    const isNew = at < 0;
    if (isNew) {
      const others = named.filter(Boolean).length;
      const name = others === 0 ? base : `${base}--${others + 1}`;
      at = groups.push({ name, replicas: 0, image, resources: toResources(resources) }) - 1;
      this.update({ completed: Object.assign([...this.record.completed], { [at]: 0 }) });
    }
    const [group, replicas] = [groups[at], (this.record.made[at] ?? 0) + 1];
    if (!group || replicas <= group.replicas) return at;
    this.revise({ ...this.definition, spec: { ...this.spec, groups: groups.with(at, { ...group, replicas }) } });
    // Later pods are compared with exactly what this one needs.
    if (isNew) this.shapes[at] = { resources };
    return at;
  }

  /** A pod whose labels name no role of a submitted object is one of those still to come, or its room would block it. */
  #declaredGroupOf(role: string, size: string): number {
    const groups = this.source.submitted?.groups ?? [];
    const named = groups.findIndex(({ name }) => name === role);
    if (named >= 0 || groups.length === 0) return named;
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

/** Since when the job has had no pods. The first call starts the count. */
export function idleSince(job: ObservedJob): number {
  const { idleSinceMs = job.nowMs } = job.record;
  job.update({ idleSinceMs });
  return idleSinceMs;
}
