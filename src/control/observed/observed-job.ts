import type { ObservedPod, Waiting } from "../../executors/pods.ts";
import { amountsKey, toResources } from "../../model/resources.ts";
import type { JobSource } from "../../store/records.ts";
import { LiveJob, type LiveTask } from "../jobs/live-job.ts";

/** A job whose pods something else makes. Its tasks appear over time, and Muster only places them. */
export class ObservedJob extends LiveJob {
  /** What each of its tasks' pods last looked like. Empty after a restart, until the cluster has been read. */
  readonly pods = new Map<LiveTask, ObservedPod>();
  /** For each demand that the scheduler has of it, the tasks of each of that demand's groups. */
  demands = new Map<string, LiveTask[][]>();
  /** Why it asks for no room, though tasks wait. */
  holdUp: Waiting | undefined;
  /** When its waiting pods are next told why, and how often they have been. */
  notice = { atMs: 0, count: 0 };

  get source(): JobSource {
    if (!this.definition.source) throw new Error(`${this.id} has no source`);
    return this.definition.source;
  }

  get isEnding(): boolean {
    return this.state === "Killing" || this.state === "Failing";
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
    let at = this.shapes.findIndex((shape, each) => named[each] && amountsKey(shape.resources) === size);
    if (at < 0) {
      const others = named.filter(Boolean).length;
      const name = others === 0 ? base : `${base}--${others + 1}`;
      at = groups.push({ name, replicas: 0, image, resources: toResources(resources) }) - 1;
      this.shapes.push({ resources });
      this.record.completed[at] = 0;
    }
    const grown = groups.map((group, each) => (each === at ? { ...group, replicas: group.replicas + 1 } : group));
    this.definition = { ...this.definition, spec: { ...this.spec, groups: grown } };
    return at;
  }

  tasksIn(...states: readonly string[]): LiveTask[] {
    return [...this.tasks].filter(({ record }) => states.includes(record.state));
  }

  /** How many more pods must be placed in one step for its gang to be whole. */
  get missing(): number {
    const { gangSize = 0 } = this.source;
    const placed = this.tasksIn("Allocated", "Bound").length;
    const { Completed = 0 } = this.record.ended;
    // If all of the gang has been and gone, these are a new run under the same name, unless its owner is going on.
    const isNewRun = placed === 0 && Completed >= gangSize && !this.#hasOnlyFirstOwner();
    return Math.max(gangSize - placed - (isNewRun ? 0 : Completed), 0);
  }

  #hasOnlyFirstOwner(): boolean {
    const { ownerId } = this.source;
    return ownerId !== undefined && [...this.pods.values()].every(({ workload }) => workload.ownerId === ownerId);
  }
}
