import type {
  GroupStatus,
  ObservedObject,
  ObservedPod,
  Owner,
  PodGroup,
  Room,
  Waiting,
  Workload,
} from "../../../executors/pods.ts";
import { amountsKey, NOTHING, toResources } from "../../../model/resources.ts";
import type { Hold } from "../../../scheduler/types.ts";
import type { JobSource } from "../../../store/observed-record.ts";
import { LiveJob, type LiveTask } from "../../jobs/live-job.ts";

/** What a job has of the objects above its pods. Most jobs have none. */
export class JobObjects {
  /** By UID. One that is deleted stays as it last was. */
  readonly seen = new Map<string, ObservedObject>();
  readonly gone = new Set<string>();
  /** What each PodGroup was last told. */
  readonly shown = new Map<string, GroupStatus>();

  get owners(): Owner[] {
    return [...this.seen.values()].filter((object) => object.type === "owner");
  }

  /** Those that may still make pods. */
  get activeOwners(): Owner[] {
    return this.owners.filter(({ ref, isDormant }) => !isDormant && !this.gone.has(ref.uid));
  }

  /** A PodGroup knows the queue, and its owner the name. */
  get workload(): Workload | undefined {
    const [owner, group] = [this.owners[0]?.workload, this.groups[0]?.workload];
    return owner && group ? { ...group, name: owner.name, kind: owner.kind, ownerId: owner.ownerId } : (owner ?? group);
  }

  get groups(): PodGroup[] {
    return [...this.seen.values()]
      .filter((object) => object.type === "group")
      .filter(({ ref }) => !this.gone.has(ref.uid));
  }
}

/** A job whose pods something else makes. Its tasks appear over time, and Muster only places them. */
export class ObservedJob extends LiveJob {
  /** What each of its tasks' pods last looked like. This and its objects are empty until the cluster has been read. */
  readonly pods = new Map<LiveTask, ObservedPod>();
  objects: JobObjects | undefined;
  /** The room that one of its pods declares for them all. */
  declaredRoom: Room | undefined;
  /** For each demand that the scheduler has of it, the tasks of each of that demand's groups. Groups after those are spare. */
  demands = new Map<string, LiveTask[][]>();
  /** Room that no pod has yet, and the key of what it was asked for as. */
  spare: { readonly holds: readonly Hold[]; readonly key: string } | undefined;
  /** The key of the spare room that it asks for. */
  wantedSpare: string | undefined;
  /** Why it asks for no room, though tasks wait. */
  holdUp: Waiting | undefined;
  /** When its waiting pods are next told why, and how often they have been. */
  notice = { atMs: 0, count: 0 };
  /** What its cluster has been asked to do about its objects, since it was last read. */
  errand: { readonly name: string; isDone: boolean } | undefined;

  get source(): JobSource {
    if (!this.definition.source) throw new Error(`${this.id} has no source`);
    return this.definition.source;
  }

  get isEnding(): boolean {
    return this.state === "Killing" || this.state === "Failing";
  }

  /** Its owner decides which pods it can do without. */
  override get isElastic(): boolean {
    return false;
  }

  /** It was submitted, and its object is not known to exist yet. */
  get isUnborn(): boolean {
    return this.source.submitted !== undefined && this.record.objects === undefined;
  }

  get mayBeRedeclared(): boolean {
    return !this.source.submitted && !this.isEnding && this.record.startedAtMs === undefined && !this.isPlaced;
  }

  /** Some of its pods have a node. */
  get isPlaced(): boolean {
    for (const { hold } of this.tasks) if (hold) return true;
    return false;
  }

  /** Pods of one role and size are one group. Counts the pod into its group, and gives that group's position. */
  enrol({ role = "main", image, needs: { resources } }: ObservedPod): number {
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
    if (at < 0) {
      const others = named.filter(Boolean).length;
      const name = others === 0 ? base : `${base}--${others + 1}`;
      at = groups.push({ name, replicas: 0, image, resources: toResources(resources) }) - 1;
      this.shapes.push({ resources });
      this.record.completed[at] = 0;
    }
    const made = (this.record.made[at] ?? 0) + 1;
    const grown = groups.map((group, each) =>
      each === at && made > group.replicas ? { ...group, replicas: made } : group,
    );
    this.definition = { ...this.definition, spec: { ...this.spec, groups: grown } };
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
    return this.state === "Completed" ? 0 : super.unmade(at);
  }

  tasksIn(...states: readonly string[]): LiveTask[] {
    return [...this.tasks].filter(({ record }) => states.includes(record.state));
  }
}
