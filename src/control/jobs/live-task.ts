import type { Reading, TaskRef } from "../../executors/contract.ts";
import type { DeviceUse } from "../../model/devices/device.ts";
import { GPU } from "../../model/gpus.ts";
import { type KillReason, type TaskEvent, type TaskState, taskLifecycle } from "../../model/lifecycles/task.ts";
import type { Needs } from "../../model/needs.ts";
import { toNumber } from "../../model/quantity.ts";
import { toAmounts, toResources } from "../../model/resources.ts";
import { assignChanged } from "../../runtime/assign.ts";
import { chargedFor, usesByIds } from "../../scheduler/devices/charging.ts";
import type { Allocation, JobTerms, Reason, Shape } from "../../scheduler/types.ts";
import type { StoredJob, TaskRecord } from "../../store/records.ts";
import type { Clusters, KnownNode, LiveCluster } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { Gauge, type Sample } from "./gauge.ts";
import { usageOf } from "./usage.ts";

/** A task that is stopped for one of these reasons ends as Failed; any other as Killed. */
export const FAILING_STOPS = ["TimeLimit", "StuckContainer", "Hung", "Error", "OOMKilled", "NodeFault"] as const;
export type StopReason = KillReason | (typeof FAILING_STOPS)[number];

/** What a task needs of its job. */
export interface TaskOwner extends StoredJob {
  readonly shapes: readonly Shape[];
  readonly terms: JobTerms;
  countEnded(group: number, state: TaskState): void;
}

export interface TaskContext<Job extends TaskOwner> extends Pick<Kernel, "clock" | "committer" | "scheduler"> {
  readonly clusters: Clusters;
  readonly byAllocation: WeakMap<Allocation, TaskOf<Job>>;
  taskChanged(task: TaskOf<Job>, withinMs: number): void;
  taskMeasured(task: TaskOf<Job>, sample: Sample): void;
  taskDropped(task: TaskOf<Job>): void;
  /** Has the task started or stopped, as its state says, once that state is stored. */
  dispatch(task: TaskOf<Job>): void;
}

export function taskName({ group, index }: TaskRecord): string {
  return `${group}-${index}`;
}

/** What an executor calls the task. */
export function refOf({ id, job, pod }: TaskRecord): TaskRef {
  return { id: pod?.id ?? id, jobId: job };
}

function recordOf(devices: readonly DeviceUse[]): Pick<TaskRecord, "gpus" | "devices"> {
  if (devices.some(({ claim }) => claim !== undefined)) return { devices };
  return devices.length > 0 ? { gpus: devices.map(({ id }) => id) } : {};
}

/** An attempt that has not ended. It alone changes its record, and each change goes into the next commit. */
export class TaskOf<Job extends TaskOwner> {
  /** The event of the last change of state. Nothing is done about that state until the event is stored. */
  lastEventId = 0;
  /** Present once the task has been measured by this server. */
  gauge: Gauge | undefined;
  /**
   * For a warning that is owed: "unsent" if no program can have it yet, or the call whose answer will tell. It is absent
   * if a call has failed or an earlier server may have made one.
   */
  warningCall: "unsent" | Promise<void> | undefined;
  #allocation: Allocation | undefined;

  constructor(
    private readonly context: TaskContext<Job>,
    readonly job: Job,
    /** The position of the task's group in its job. */
    readonly group: number,
    readonly record: TaskRecord,
  ) {}

  get state(): TaskState {
    return this.record.state;
  }

  get allocation(): Allocation | undefined {
    return this.#allocation;
  }

  /** Whether the task has an allocation, or may turn out to have taken over another's. */
  get mayBePlaced(): boolean {
    return this.#allocation !== undefined || this.record.standbyOn !== undefined;
  }

  get cluster(): LiveCluster | undefined {
    return this.context.clusters.get(this.record.cluster);
  }

  get node(): KnownNode | undefined {
    return this.cluster?.nodes.known.get(this.record.node ?? "");
  }

  get isPreemptedLast(): boolean {
    return this.cluster?.executor?.isPreemptedLast?.(refOf(this.record).id) ?? false;
  }

  /** How many GPUs the task has, or has a share of. */
  get gpuCount(): number {
    const held = Math.ceil(toNumber(this.#allocation?.shape.resources.get(GPU)));
    return Math.max(held, this.gauge?.totals.gpus?.length ?? 0);
  }

  get gpusIdleSinceMs(): number | undefined {
    return this.gauge?.idleSinceMs(this.gpuCount, this.context.clock.now());
  }

  /** With `withinMs`, the change may wait that long for a turn. */
  update(fields: Partial<Omit<TaskRecord, "state">>, withinMs = 0): void {
    if (assignChanged(this.record, fields)) this.#save(withinMs);
  }

  /** The only way to change the state: through its table, and with an event in the same commit. */
  transition(event: TaskEvent, { reason, message }: Partial<Reason> = {}): void {
    const { id, job, attempt } = this.record;
    const state = taskLifecycle.next(this.state, event);
    if (!state) throw new Error(`task ${id} is ${this.state}, which does not accept ${event}`);
    Object.assign(this.record, { state, reason, message });
    const name = taskName(this.record);
    this.lastEventId = this.context.committer.record({
      kind: "Task",
      name,
      job,
      attempt,
      event,
      state,
      reason,
      message,
    });
    this.#save(0);
  }

  /** Records an event that leaves the task's status as it is. */
  note(event: string, message: string): void {
    const { job, attempt, state } = this.record;
    this.context.committer.record({ kind: "Task", name: taskName(this.record), job, attempt, event, state, message });
  }

  /** Readings come every few seconds, so they reach the record only with `saveUsage` and at the task's end. */
  measure(reading: Reading, atMs: number): void {
    const { startedAtMs, usage } = this.record;
    if (startedAtMs === undefined) return;
    this.gauge ??= new Gauge(startedAtMs, usage);
    this.context.taskMeasured(this, this.gauge.take(reading, atMs));
  }

  /** Nothing follows from a task's usage, so this has no job reconciled. */
  saveUsage(): void {
    if (!this.gauge) return;
    Object.assign(this.record, { usage: this.gauge.totals });
    this.context.committer.changes.tasks.add(this.record);
  }

  /** Takes an allocation that the scheduler has made. A pod that exists says itself what it takes. */
  allocate(allocation: Allocation): void {
    const { cluster, node, shape } = allocation;
    this.#take(allocation);
    const held = this.record.pod || shape === this.job.shapes[this.group] ? undefined : toResources(shape.resources);
    const { gpus, devices } = recordOf(allocation.devices);
    this.update(this.record.pod ? { node, devices } : { cluster, node, held, gpus, devices });
    this.update({ requested: undefined, keptLimitMs: undefined, standbyOn: undefined });
    this.transition("Allocated", { message: `on ${node}` });
  }

  /** Takes the allocation of a task that is about to end. To the scheduler it is still the same run. */
  inherit(allocation: Allocation): void {
    this.#take(allocation);
    this.update({ node: allocation.node });
  }

  /** Has the scheduler count what the task really takes on a node, whether or not that fits. */
  chargeOn(node: string, needs: Needs): void {
    const { scheduler } = this.context;
    const { job, record, group } = this;
    const { cluster = "", held } = record;
    const shape = this.needsOn(node, held ? { ...needs, resources: toAmounts(held) } : needs);
    // Volumes are chosen once, and matter only until the task's pod is bound.
    const volumes =
      this.#allocation?.node === node && record.startedAtMs === undefined ? this.#allocation.volumes : undefined;
    // The same task goes on, so the scheduler must learn nothing from how long its old allocation lasted.
    if (this.#allocation) scheduler.expectEnd(this.#allocation);
    this.release();
    this.update({ node });
    const allocation = {
      job: record.job,
      queue: job.record.queue,
      group,
      cluster,
      node,
      shape,
      devices: this.#uses(shape),
      volumes,
    };
    this.#take(allocation);
    scheduler.adopt(allocation, job.terms, record.startedAtMs ?? record.boundAtMs);
    if (record.state === "Killing") scheduler.expectEnd(allocation);
  }

  /** Returns the needs as the task's devices on the node make them. Until the node is known, they stay as they are. */
  needsOn(node: string, needs: Needs): Needs {
    const { spec } = this.cluster?.nodes.known.get(node) ?? {};
    return spec ? chargedFor(needs, spec.devices, this.#uses(needs)) : needs;
  }

  /** Takes what the cluster says that the task's claims have. The charge for a shared claim passes from task to task. */
  takeDevices(claimed: readonly DeviceUse[]): void {
    const allocation = this.#allocation;
    if (!allocation) return;
    const summary = (uses: readonly DeviceUse[]): string => `${uses.map(({ id, amount }) => `${id} ${amount}`).sort()}`;
    const devices = [...allocation.devices.filter(({ claim }) => claim === undefined), ...claimed];
    if (summary(devices) === summary(allocation.devices)) return;
    this.update({ gpus: undefined, devices });
    const { resources } = chargedFor(allocation.shape, this.node?.spec?.devices ?? [], devices, true);
    this.update({ held: toResources(resources) });
    this.chargeOn(allocation.node, allocation.shape);
  }

  release(): void {
    if (!this.#allocation) return;
    // A standby may have inherited the allocation.
    if (this.context.byAllocation.get(this.#allocation) === this) this.context.scheduler.release(this.#allocation);
    if (!this.record.pod && this.record.startedAtMs === undefined) this.context.clusters.noteUnstoredRelease();
    this.#allocation = undefined;
  }

  markBound(): void {
    this.update({ boundAtMs: this.context.clock.now() });
    this.transition("Bound");
  }

  start(): void {
    this.markBound();
    this.dispatch();
  }

  /**
   * A task that no cluster knows of ends here and now, and a standby once it is recalled. Any other keeps its allocation
   * until its end is reported.
   */
  stop(reason: StopReason, message?: string): void {
    if (this.state === "Killing") return;
    this.transition("Kill", { reason, message });
    if (this.#allocation) this.context.scheduler.expectEnd(this.#allocation);
    if (this.#allocation || this.record.pod) return this.dispatch();
    if (!this.mayBePlaced) this.endUnplaced();
  }

  /** Ends a task that was told to stop, and is on no cluster. */
  endUnplaced(): void {
    this.transition("Killed", this.record);
    this.drop();
    this.countEnded();
  }

  dispatch(): void {
    this.context.dispatch(this);
  }

  /** The task has reached a final state, so it leaves memory. */
  drop(atMs = this.context.clock.now()): void {
    // Budgets read this time as the allocation is released.
    this.update({ finishedAtMs: atMs });
    this.saveUsage();
    const usage = usageOf(this, atMs);
    if (usage) this.context.committer.changes.taskUsage.push(usage);
    this.release();
    this.context.taskDropped(this);
  }

  /** The task has ended, and will not be tried again in this attempt of its job. */
  countEnded(): void {
    this.job.countEnded(this.group, this.state);
  }

  #uses(needs: Needs): readonly DeviceUse[] {
    const { devices, gpus = [] } = this.record;
    return devices ?? usesByIds(needs, gpus);
  }

  #take(allocation: Allocation): void {
    this.#allocation = allocation;
    this.context.byAllocation.set(allocation, this);
  }

  #save(withinMs: number): void {
    this.context.committer.changes.tasks.add(this.record);
    this.context.taskChanged(this, withinMs);
  }
}
