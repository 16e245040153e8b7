import { randomBytes } from "node:crypto";
import { expect } from "vitest";
import type { Executor, Observation, TaskLaunch, TaskRef } from "../../src/executors/contract.ts";

/** One cluster under test, which outlives the executors that connect to it. */
export interface Site {
  /** A new executor for the same cluster, as after a restart of the server. */
  create(): Executor;
  /** What every task needs here, such as an image. */
  readonly defaults?: Partial<TaskLaunch>;
  /** For an executor whose tasks need more than the contract gives them. */
  drive?(): Driver;
  /** Removes the cluster and all that runs on it. */
  destroy(): Promise<void>;
}

export function newJobId() {
  return `j${randomBytes(5).toString("hex")}`;
}

/** Drives an executor as the server does, and keeps what it reports. */
export class Driver {
  readonly observations: Observation[] = [];

  constructor(
    readonly executor: Executor,
    readonly defaults: Partial<TaskLaunch> = {},
  ) {}

  async connect() {
    await this.executor.register();
    await this.executor.watch((observation) => this.observations.push(observation));
    return this;
  }

  get nodes() {
    return this.observations.flatMap((seen) => (seen.type === "node" ? [seen.node] : []));
  }

  /** A task of a job of its own, unless `jobId` is given. A string is run by `sh`. */
  task(command: string | string[], fields: Partial<TaskLaunch> = {}): TaskLaunch {
    const { jobId = newJobId(), group = "main", index = 0, attempt = 1 } = fields;
    return {
      id: `${jobId}-${group}-${index}-${attempt}`,
      jobId,
      jobName: "test",
      jobSize: 1,
      group,
      index,
      attempt,
      node: this.nodes.find((node) => !node.unschedulable)?.name ?? "",
      gpus: [],
      resources: new Map([["cpu", 10n]]),
      command: typeof command === "string" ? ["sh", "-c", command] : command,
      env: {},
      gracePeriodMs: 30_000,
      ...this.defaults,
      ...fields,
    };
  }

  /** The tasks of one job, each with the script for its index. */
  array(size: number, script: (index: number) => string): TaskLaunch[] {
    const jobId = newJobId();
    return Array.from({ length: size }, (_, index) => this.task(script(index), { jobId, index }));
  }

  /** Starts the first task, and each standby that has not taken over by the end of the one before it. */
  async startAsServer(first: TaskLaunch, standbys: readonly TaskLaunch[]) {
    await this.executor.start(first);
    for (const [at, task] of standbys.entries()) {
      const before = standbys[at - 1] ?? first;
      if (this.reports("taskEnded", before).length === 0) await this.ended(before);
      if (this.reports("taskStarted", task).length === 0) await this.executor.start(task);
    }
  }

  /** Prepares and starts a task. */
  async start(command: string | string[], fields: Partial<TaskLaunch> = {}) {
    const task = this.task(command, fields);
    await this.launch(task);
    return task;
  }

  async launch(task: TaskLaunch) {
    if (this.executor.prepare) expect(await this.executor.prepare([task])).toMatchObject({ type: "ready" });
    await this.executor.start(task);
  }

  async run(command: string | string[], fields: Partial<TaskLaunch> = {}) {
    const task = await this.start(command, fields);
    return { task, end: await this.ended(task), output: await this.output(task) };
  }

  reports<Type extends "taskStarted" | "taskEnded">(type: Type, task: TaskRef) {
    return this.observations.filter(
      (seen): seen is Extract<Observation, { type: Type }> =>
        seen.type === type && "taskId" in seen && seen.taskId === task.id,
    );
  }

  async started(task: TaskRef) {
    await expect.poll(() => this.reports("taskStarted", task)).not.toEqual([]);
    return this.reports("taskStarted", task)[0];
  }

  async ended(task: TaskRef) {
    await expect.poll(() => this.reports("taskEnded", task)).not.toEqual([]);
    return this.reports("taskEnded", task)[0];
  }

  async pieces(task: TaskRef, follow = false, signal = new AbortController().signal) {
    const pieces = [];
    for await (const piece of this.executor.logs(task, { follow, signal })) pieces.push(piece);
    return pieces;
  }

  async output(task: TaskRef, follow = false) {
    return Buffer.concat((await this.pieces(task, follow)).map(({ data }) => data)).toString();
  }

  /** Waits until the task has printed the text, and gives all its output so far. */
  async printed(task: TaskRef, text: string) {
    await expect.poll(() => this.output(task)).toContain(text);
    return this.output(task);
  }
}
