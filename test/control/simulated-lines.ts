import type { TaskLaunch, TaskRef } from "../../src/executors/contract.ts";

/** The standbys of a simulated cluster, by the rules of the contract. */
export class SimulatedLines {
  readonly #lines = new Map<string, { tasks: TaskLaunch[]; isHalted: boolean }>();
  readonly #left = new Set<string>();

  get tasks() {
    return [...this.#lines.values()].flatMap(({ tasks }) => tasks);
  }

  add(tasks: readonly TaskLaunch[]) {
    const line = this.#lines.get(tasks[0].jobId) ?? { tasks: [], isHalted: false };
    line.tasks.push(...tasks.filter(({ id }) => !this.#left.has(id) && !line.tasks.some((each) => each.id === id)));
    this.#lines.set(tasks[0].jobId, line);
  }

  /** The task has been started or stopped. */
  remove({ id, jobId }: TaskRef) {
    const line = this.#lines.get(jobId);
    this.#left.add(id);
    if (line) line.tasks = line.tasks.filter((task) => task.id !== id);
  }

  /** Gives the task that starts in place of one that has ended, if any does. */
  after(taskId: string, hasSucceeded: boolean): TaskLaunch | undefined {
    const line = this.#lines.get(taskId.split("-")[0]);
    if (!line) return undefined;
    line.isHalted ||= !hasSucceeded;
    const next = line.isHalted ? undefined : line.tasks[0];
    if (next) this.remove(next);
    return next;
  }

  recall(jobId: string) {
    this.#lines.delete(jobId);
  }

  recallAll() {
    this.#lines.clear();
  }
}
