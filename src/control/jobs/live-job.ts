import { parseDuration } from "../../model/duration.ts";
import { type IndexSequence, includes } from "../../model/indexes.ts";
import { TaskNumbers } from "../../model/job-numbers.ts";
import { type JobEvent, type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import type { TaskState } from "../../model/lifecycles/task.ts";
import { sparesOwn } from "../../model/preemption.ts";
import type { Group, JobSpec } from "../../model/schemas/job.ts";
import { isSweep, Sweep, type SweepRows } from "../../model/sweep/sweep.ts";
import { assignChanged } from "../../runtime/assign.ts";
import type { JobTerms, Reason, Shape } from "../../scheduler/types.ts";
import type { EventRecord, JobDefinition, JobRecord, StoredJob, TaskRecord, Tries } from "../../store/records.ts";
import type { KnownNode, LiveCluster } from "../clusters/index.ts";
import type { JobHooks, StoredJobHooks } from "./hooks.ts";
import { indexesToRun } from "./indexes.ts";
import { type TaskContext, TaskOf } from "./live-task.ts";
import { shapeOf } from "./shapes.ts";

export type LiveTask = TaskOf<LiveJob>;

/** As a kept time limit this stands for none, since JSON has no infinity. */
export const NO_LIMIT_MS = Number.MAX_SAFE_INTEGER;

export type NewTask = Tries &
  Pick<TaskRecord, "index" | "attempt" | "state" | "notBeforeMs" | "cluster" | "role" | "pod" | "position">;

export interface JobContext extends TaskContext<LiveJob> {
  readonly tasks: Map<string, LiveTask>;
  workloadOf(job: StoredJob): JobHooks<LiveJob> & StoredJobHooks<StoredJob>;
  save(job: LiveJob): void;
  touch(job: LiveJob, withinMs: number): void;
}

/**
 * A job that has not ended. It alone changes its record and definition. Each change goes into the next commit, and has
 * the job reconciled before that. A task is only a count until it is placed.
 */
export class LiveJob implements StoredJob {
  readonly record: JobRecord;
  readonly definition: JobDefinition;
  readonly tasks = new Set<LiveTask>();
  /** What a task of each group needs, by the manifest. */
  readonly shapes: Shape[];
  /** By cluster, the shapes with what its executor adds to them. They are worked out when first needed. */
  readonly shapesOn = new Map<string, readonly Shape[]>();
  readonly rows: SweepRows | undefined;
  readonly #sweep: Sweep | undefined;
  readonly #numbers: TaskNumbers | undefined;
  /** For each group, the indexes to run, unless those are simply all from 0 on. */
  #indexes: readonly IndexSequence[] | undefined;
  /** The spec's time limit, which is asked for once for each running task. */
  #limitMs: number | undefined;
  #gracePeriodMs: number | undefined;
  readonly #context: JobContext;

  constructor(context: JobContext, { record, definition, rows }: StoredJob) {
    this.#context = context;
    this.record = record;
    this.definition = definition;
    const { groups } = definition.spec;
    this.shapes = groups.map(shapeOf);
    this.rows = rows;
    this.#sweep = isSweep(definition.spec) ? new Sweep(definition.spec.matrix, rows) : undefined;
    this.#numbers = definition.spec.indexes === undefined ? undefined : new TaskNumbers(record.number, definition.spec);
    this.#indexes = chosenIndexes(definition);
    this.#limitMs = limitOf(definition);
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

  get workload(): JobHooks<LiveJob> & StoredJobHooks<StoredJob> {
    return this.#context.workloadOf(this);
  }

  get cluster(): LiveCluster | undefined {
    return this.#context.clusters.get(this.record.cluster);
  }

  get nowMs(): number {
    return this.#context.clock.now();
  }

  get isListed(): boolean {
    return !this.workload.standsFor;
  }

  get isArray(): boolean {
    return this.spec.gang === "none";
  }

  get isElastic(): boolean {
    return this.spec.groups.some(({ replicas, minReplicas = replicas }) => minReplicas < replicas);
  }

  /** The job is elastic, or `scale` can make it so. */
  get mayGrow(): boolean {
    return this.spec.groups.some(({ minReplicas }) => minReplicas !== undefined);
  }

  /** Once a task of an elastic gang has succeeded the work is ending, and a newcomer would find nobody to join. */
  get isWindingDown(): boolean {
    return this.isElastic && this.record.completed.some((count) => count > 0);
  }

  get isPlaced(): boolean {
    for (const task of this.tasks) if (task.mayBePlaced) return true;
    return false;
  }

  /** No task of the job is live or still to come. */
  get isEmpty(): boolean {
    return this.tasks.size === 0 && this.allUnmade === 0;
  }

  get gracePeriodMs(): number {
    this.#gracePeriodMs ??= parseDuration(this.spec.gracePeriod ?? 0);
    return this.#gracePeriodMs;
  }

  /** Volumes keep the job on the cluster where it has run, or where the job that it retries did. */
  get isAnchored(): boolean {
    if (this.record.volumesOf !== undefined) return true;
    return this.record.startedAtMs !== undefined && (this.spec.volumes?.length ?? 0) > 0;
  }

  get terms(): JobTerms {
    const { id, name, owner, queue, arrival, createdAtMs, requeuedAs } = this.record;
    const { priority, groups } = this.spec;
    const { person, classRead } = this.definition;
    const terms = {
      job: id,
      name,
      user: person?.user ?? owner,
      userGroups: person?.groups,
      queue,
      priority,
      neverPreempts: classRead?.neverPreempts,
      sparesOwn: sparesOwn(owner, this.spec),
      arrival: requeuedAs?.arrival ?? arrival,
      sinceMs: requeuedAs?.atMs ?? createdAtMs,
      timeLimitMs: this.timeLimitMs(this.record),
      endless: false,
      gracePeriodMs: this.gracePeriodMs,
      minimums: this.isArray ? undefined : groups.map((_, at) => this.minimum(at)),
      isElastic: this.isElastic,
    };
    return Object.assign(terms, this.workload.terms?.(this));
  }

  /** The time limit of a task, or given the job's own record, the longest that any of its tasks has. */
  timeLimitMs({ keptLimitMs = 0 }: JobRecord | TaskRecord): number | undefined {
    return this.#limitMs === undefined || keptLimitMs === NO_LIMIT_MS
      ? undefined
      : Math.max(this.#limitMs, keptLimitMs);
  }

  nodeOn(cluster: string, name: string): KnownNode | undefined {
    return this.#context.clusters.get(cluster)?.nodes.known.get(name);
  }

  group(at: number): Group {
    const group = this.spec.groups[at];
    if (!group) throw new Error(`${this.id} has no group ${at}`);
    return group;
  }

  /** How many of a group must run for the gang to be whole. */
  minimum(at: number): number {
    const { replicas, minReplicas = replicas } = this.group(at);
    return minReplicas;
  }

  /** Whether at least the group's minimum runs or has succeeded. */
  isWhole(at: number): boolean {
    const running = this.tasksIn("Bound").filter(({ group }) => group === at);
    return running.length + (this.record.completed[at] ?? 0) >= this.minimum(at);
  }

  tasksIn(...states: readonly TaskState[]): LiveTask[] {
    return [...this.tasks].filter(({ state }) => states.includes(state));
  }

  /** How many of a group's tasks have yet to be placed for the first time in this attempt. */
  unmade(at: number): number {
    // An index that was scaled away comes back only once its last task is gone.
    const isShrinking =
      this.record.regrowAttempt !== undefined && [...this.tasks].some(({ record }) => record.reason === "ScaledDown");
    if (isShrinking || this.workload.makesOwnTasks) return 0;
    const wanted = this.isWindingDown ? this.minimum(at) : (this.#indexes?.[at]?.length ?? this.group(at).replicas);
    return Math.max(wanted - (this.record.made[at] ?? 0) - (this.record.outOfTurn?.[at]?.length ?? 0), 0);
  }

  get allUnmade(): number {
    return this.spec.groups.reduce((sum, _, at) => sum + this.unmade(at), 0);
  }

  accepts(event: JobEvent): boolean {
    return jobLifecycle.next(this.state, event) !== undefined;
  }

  /** The only way to change the state: through its table, and with an event in the same commit. */
  transition(event: JobEvent, why?: Reason, wanted?: JobState): void {
    const state = jobLifecycle.next(this.state, event, wanted);
    if (!state) throw new Error(`job ${this.id} is ${this.state}, which does not accept ${event}`);
    Object.assign(this.record, { state });
    this.note(event, why);
  }

  /** Records an event, whose reason and message become the job's. */
  note(event: string, { reason, message }: Partial<Reason> = {}): void {
    Object.assign(this.record, { reason, message });
    this.recordEvent(event, { reason, message });
    this.#context.save(this);
    this.touch();
  }

  /** Records an event that leaves the job's status as it is. */
  recordEvent(event: string, details: Partial<Pick<EventRecord, "reason" | "message" | "attempt">> = {}): void {
    const { id, name, attempt, state } = this.record;
    this.#context.committer.record({ kind: "Job", name, job: id, attempt, event, state, ...details });
  }

  /** With `withinMs`, the change may wait that long for a turn. */
  update(fields: Partial<Omit<this["record"], "state">> | Partial<Omit<JobRecord, "state">>, withinMs = 0): void {
    this.updateIn<object>(this.record, fields, withinMs);
  }

  /** Changes an object that is nested in the record. */
  updateIn<Nested extends object>(nested: Nested, fields: NoInfer<Partial<Nested>>, withinMs = 0): void {
    if (this.derive(nested, fields)) this.touch(withinMs);
  }

  /** Changes figures that only follow from the rest of the record, and so give no cause to reconcile. */
  derive<Nested extends object>(nested: Nested, fields: NoInfer<Partial<Nested>>): boolean {
    const isChanged = assignChanged(nested, fields);
    if (isChanged) this.#context.save(this);
    return isChanged;
  }

  /** The only way to change the definition. Groups that have tasks must keep their positions. */
  revise(definition: this["definition"]): void {
    const [old, { groups }] = [this.spec.groups, definition.spec];
    Object.assign(this, { definition });
    this.#gracePeriodMs = undefined;
    this.#indexes = chosenIndexes(definition);
    this.#limitMs = limitOf(definition);
    if (groups !== old) {
      const isAsBefore = ({ resources, nodeSelector }: Group, at: number): boolean =>
        resources === old[at]?.resources && nodeSelector === old[at].nodeSelector;
      const shapes = groups.map((group, at) => (isAsBefore(group, at) && this.shapes[at]) || shapeOf(group));
      this.shapes.splice(0, old.length, ...shapes);
      this.shapesOn.clear();
    }
    this.#context.committer.changes.definitions.set(this.id, definition);
    this.touch();
  }

  /** Puts the job behind all that have been submitted so far. */
  moveToBack(): void {
    this.update({ requeuedAs: { arrival: this.#context.committer.nextEventId, atMs: this.nowMs } });
  }

  /** Has the job reconciled, since something outside its record has changed. */
  touch(withinMs = 0): void {
    this.#context.touch(this, withinMs);
  }

  settleOn(cluster: string): void {
    const { clustersUsed } = this.record;
    this.update({ cluster, clustersUsed: clustersUsed.includes(cluster) ? clustersUsed : [...clustersUsed, cluster] });
  }

  /** The caller must make a transition of the task at once, since that event's id is the task's `arrival`. */
  makeTask(group: number, task: NewTask): LiveTask {
    const { name } = this.group(group);
    this.update({ lastAttempt: Math.max(this.record.lastAttempt, task.attempt) });
    const id = `${this.id}-${name}-${task.index}-${task.attempt}`;
    const arrival = this.#context.committer.nextEventId;
    const parameters = this.#sweep?.parametersOf(task.index);
    const [number, createdAtMs] = [this.#numbers?.numberOf(task.index), this.nowMs];
    return this.trackTask({ id, arrival, job: this.id, group: name, number, createdAtMs, parameters, ...task });
  }

  trackTask(record: TaskRecord): LiveTask {
    const group = record.position ?? this.spec.groups.findIndex(({ name }) => name === record.group);
    const task = new TaskOf<LiveJob>(this.#context, this, group, record);
    this.tasks.add(task);
    this.#context.tasks.set(record.id, task);
    return task;
  }

  /** Counts one more of the group's tasks as made, and gives its index. */
  takeIndex(at: number): number {
    const taken = this.record.outOfTurn?.[at] as number[] | undefined;
    for (;;) {
      const index = this.#nextIndex(at);
      this.update({ made: plusOne(this.record.made, at) });
      if (taken?.[0] !== index) return index;
      taken.shift();
    }
  }

  /** Counts the task of that index as made, and says whether that is news. Indexes must come in rising order. */
  takeOutOfTurn(at: number, index: number): boolean {
    const toRun = this.#indexes?.[at]?.set;
    if (index < this.#nextIndex(at) || (toRun && !includes(toRun, index))) return false;
    // The lists can be as long as an array, so they are changed in place.
    const outOfTurn = (this.record.outOfTurn ?? this.spec.groups.map(() => [])) as number[][];
    const taken = outOfTurn[at] ?? [];
    this.update({ outOfTurn: [...outOfTurn] });
    if (index <= (taken.at(-1) ?? -1)) return false;
    if (index === this.#nextIndex(at) && taken.length === 0) this.takeIndex(at);
    else taken.push(index);
    return true;
  }

  countEnded(group: number, state: TaskState): void {
    const { ended, completed } = this.record;
    this.update({
      ended: { ...ended, [state]: (ended[state] ?? 0) + 1 },
      completed: state === "Completed" ? plusOne(completed, group) : completed,
    });
  }

  #nextIndex(at: number): number {
    const made = this.record.made[at] ?? 0;
    return this.#indexes?.[at]?.at(made) ?? made;
  }
}

function plusOne(counts: readonly number[], at: number): number[] {
  const raised = [...counts];
  raised[at] = (counts[at] ?? 0) + 1;
  return raised;
}

function limitOf({ spec: { timeLimit } }: JobDefinition): number | undefined {
  return timeLimit === undefined ? undefined : parseDuration(timeLimit);
}

function chosenIndexes(definition: JobDefinition): IndexSequence[] | undefined {
  const { spec, succeeded, cancelled } = definition;
  return (spec.indexes ?? succeeded ?? cancelled)
    ? spec.groups.map((_, at) => indexesToRun(definition, at))
    : undefined;
}
