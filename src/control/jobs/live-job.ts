import type { TaskRef } from "../../executors/contract.ts";
import { parseDuration } from "../../model/duration.ts";
import { gpusIn, isGpu } from "../../model/gpus.ts";
import type { JobState } from "../../model/lifecycles/job.ts";
import { toAmounts } from "../../model/resources.ts";
import type { Group, JobSpec } from "../../model/schemas/job.ts";
import { keepNewest } from "../../runtime/newest.ts";
import type { Hold, Shape } from "../../scheduler/types.ts";
import type { IndexRange, JobDefinition, JobRecord, StoredJob, TaskCounts, TaskRecord } from "../../store/records.ts";

/** An attempt that has not ended. */
export interface LiveTask {
  readonly record: TaskRecord;
  readonly job: LiveJob;
  /** The position of its group. */
  readonly group: number;
  hold?: Hold;
  /** The event of its last change of state. Nothing is done about that state until the event is stored. */
  lastEventId: number;
}

export function taskName({ group, index }: TaskRecord): string {
  return `${group}-${index}`;
}

/** What an executor calls the task. */
export function refOf({ id, job, pod }: TaskRecord): TaskRef {
  return { id: pod?.id ?? id, jobId: job };
}

const MOST_SHAPES_KEPT = 1000;
const known = new Map<string, Shape>();

/** Jobs that ask for the same share one, and with it all that the scheduler has worked out about it. */
function shapeOf(group: Group): Shape {
  const key = JSON.stringify([group.resources, group.nodeSelector]);
  const shape = known.get(key) ?? newShape(group);
  keepNewest(known.set(key, shape), MOST_SHAPES_KEPT);
  return shape;
}

function newShape({ resources, nodeSelector }: Group): Shape {
  const amounts = [...toAmounts(resources)].filter(([, amount]) => amount > 0n);
  return {
    resources: new Map(amounts.map(([resource, amount]) => [isGpu(resource) ? "gpu" : resource, amount])),
    rules: nodeSelector && { nodeSelector },
  };
}

/** A job that has not ended. Its tasks are only a count until they are given room. */
export class LiveJob implements StoredJob {
  readonly record: JobRecord;
  definition: JobDefinition;
  readonly tasks = new Set<LiveTask>();
  /** For each group, what its manifest asks for. */
  readonly shapes: Shape[];
  /** The same on each cluster whose executor has more to say; worked out when first needed. */
  readonly shapesOn = new Map<string, readonly Shape[]>();
  /** For each group of a retried array, the indexes that are left to run. */
  readonly #indexes: readonly Int32Array[] | undefined;

  constructor({ record, definition }: StoredJob) {
    this.record = record;
    this.definition = definition;
    const { groups } = definition.spec;
    this.shapes = groups.map(shapeOf);
    this.#indexes = definition.succeeded?.map((ranges, at) => indexesOutside(ranges, groups[at]?.replicas ?? 0));
  }

  get id(): string {
    return this.record.id;
  }

  get state(): JobState {
    return this.record.state;
  }

  get spec(): JobSpec {
    return this.definition.spec;
  }

  get isArray(): boolean {
    return this.spec.gang === "none";
  }

  get isElastic(): boolean {
    return this.spec.groups.some(({ replicas, minReplicas = replicas }) => minReplicas < replicas);
  }

  /** It is elastic, or `scale` can make it so. */
  get mayGrow(): boolean {
    return this.spec.groups.some(({ minReplicas }) => minReplicas !== undefined);
  }

  /** Once a member has succeeded the work is ending, and a newcomer would find nobody to join. */
  get isWindingDown(): boolean {
    return this.isElastic && this.record.completed.some((count) => count > 0);
  }

  get #isShrinking(): boolean {
    const isLeaving = ({ record }: LiveTask): boolean => record.reason === "ScaledDown";
    return this.record.regrowAttempt !== undefined && [...this.tasks].some(isLeaving);
  }

  get gracePeriodMs(): number {
    return parseDuration(this.spec.gracePeriod ?? 0);
  }

  /** Its volumes keep it on the cluster where it has run, or the job that it retries did. */
  get isAnchored(): boolean {
    if (this.record.volumesOf !== undefined) return true;
    return this.record.startedAtMs !== undefined && (this.spec.volumes?.length ?? 0) > 0;
  }

  /** With other groups. Those that have tasks must stay as they are, and where they are. */
  redefine(definition: JobDefinition): void {
    const old = this.spec.groups;
    const shapes = definition.spec.groups.map((group, at) => (group === old[at] && this.shapes[at]) || shapeOf(group));
    this.definition = definition;
    this.shapes.splice(0, old.length, ...shapes);
    this.shapesOn.clear();
  }

  group(at: number): Group {
    const group = this.spec.groups[at];
    if (!group) throw new Error(`${this.id} has no group ${at}`);
    return group;
  }

  gpuModels(at: number): readonly string[] | undefined {
    const { resources, gpuModels } = this.group(at);
    const { model } = gpusIn(resources);
    const names = model === undefined ? gpuModels : [model];
    return names && [...new Set(names.map((name) => name.toLowerCase()))];
  }

  /** How many of a group must run for the gang to be whole. */
  minimum(at: number): number {
    const { replicas, minReplicas = replicas } = this.group(at);
    return minReplicas;
  }

  /** How many of a group's tasks have yet to be given room for the first time in this attempt. */
  unmade(at: number): number {
    // A swarm makes each of its tasks itself. An index that was scaled away comes back only once its last task is gone.
    if (this.definition.swarm || this.#isShrinking) return 0;
    const wanted = this.isWindingDown ? this.minimum(at) : (this.#indexes?.[at]?.length ?? this.group(at).replicas);
    return Math.max(wanted - (this.record.made[at] ?? 0) - (this.record.outOfTurn?.[at]?.length ?? 0), 0);
  }

  get allUnmade(): number {
    return this.spec.groups.reduce((sum, _, at) => sum + this.unmade(at), 0);
  }

  /** Counts one more of the group's tasks as made, and gives its index. */
  takeIndex(at: number): number {
    const taken = this.record.outOfTurn?.[at];
    for (;;) {
      const index = this.#nextIndex(at);
      this.record.made[at] = (this.record.made[at] ?? 0) + 1;
      if (taken?.[0] !== index) return index;
      taken.shift();
    }
  }

  /** Counts the task of that index as made. False if it had been. Indexes must come in rising order. */
  takeOutOfTurn(at: number, index: number): boolean {
    if (index < this.#nextIndex(at)) return false;
    this.record.outOfTurn ??= this.spec.groups.map(() => []);
    const taken = this.record.outOfTurn[at] ?? [];
    if (index <= (taken.at(-1) ?? -1)) return false;
    if (index === this.#nextIndex(at) && taken.length === 0) this.takeIndex(at);
    else taken.push(index);
    return true;
  }

  #nextIndex(at: number): number {
    const made = this.record.made[at] ?? 0;
    return this.#indexes ? (this.#indexes[at]?.[made] ?? Number.POSITIVE_INFINITY) : made;
  }

  countTasks(): TaskCounts {
    const counts = { ...this.record.ended };
    const add = (state: keyof TaskCounts, count: number): void => {
      if (count > 0) counts[state] = (counts[state] ?? 0) + count;
    };
    for (const { record } of this.tasks) add(record.state, 1);
    add(UNMADE_TASKS_ARE[this.state] ?? "Pending", this.allUnmade);
    return counts;
  }
}

const UNMADE_TASKS_ARE: Partial<Record<JobState, keyof TaskCounts>> = {
  Accepted: "Scheduling",
  Reserving: "Scheduling",
  Running: "Scheduling",
  Failing: "Killed",
  Failed: "Killed",
  Killing: "Killed",
  Killed: "Killed",
  Skipped: "Killed",
  Rejected: "Rejected",
};

function indexesOutside(ranges: readonly IndexRange[], count: number): Int32Array {
  const all = new Int32Array(count).map((_, index) => index);
  for (const [first, last] of ranges) all.fill(-1, first, last + 1);
  return all.filter((index) => index >= 0);
}
