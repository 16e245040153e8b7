import type { Preparation } from "../../executors/contract.ts";
import type { AnyExecutor } from "../../executors/pods.ts";
import { messageOf } from "../../model/errors.ts";
import { Controller } from "../../runtime/controller.ts";
import { finishPreparing, giveRoomBack, tasksToPrepare } from "../workloads/batch/starting.ts";
import { runErrand } from "../workloads/pods/owners/operations.ts";
import { markBound, markUnbound } from "../workloads/pods/pod-task.ts";
import { asMember } from "../workloads/swarm/launch.ts";
import type { World } from "../world.ts";
import { launchOf } from "./launch.ts";
import { type LiveTask, refOf } from "./live-job.ts";
import { saveTask } from "./moves.ts";
import { stopTask } from "./stopping.ts";

const RETRY = { firstMs: 250, longestMs: 30_000 };
const STRAY_GRACE_MS = 30_000;

/** Carries out stored decisions through one connection to a cluster. Each controller's key is an id. */
export class Dispatcher {
  readonly tasks: Controller<string>;
  readonly gangs: Controller<string>;
  readonly binds: Controller<string>;
  readonly cleanups: Controller<string>;
  readonly objects: Controller<string>;
  readonly #preparing = new Set<string>();
  readonly #strays = new Set<string>();
  #isStopped = false;

  constructor(
    private readonly world: World,
    private readonly cluster: string,
    private readonly executor: AnyExecutor,
  ) {
    const { clock, confirmLead } = world;
    const controller = (workers: number, act: (id: string) => Promise<void>): Controller<string> => {
      const reconcile = confirmLead ? (id: string) => confirmLead().then(() => act(id)) : act;
      return new Controller({ clock, backoff: RETRY, workers, reconcile, onError: this.#onError });
    };
    this.tasks = controller(128, (id) => this.#carryOut(id));
    this.gangs = controller(32, (id) => this.#prepare(id));
    this.binds = controller(128, (id) => this.#bind(id));
    this.cleanups = controller(4, (id) => this.#cleanUp(id));
    this.objects = controller(16, async (id) => {
      if (executor.objects) await runErrand(world, executor.objects, id, () => !this.#isStopped);
    });
  }

  /** A task runs that was given up by force, or whose end was reported before its start. */
  stopStray(taskId: string): void {
    this.#strays.add(taskId);
    this.world.ledger.afterCommit(() => this.tasks.add(taskId));
  }

  forget(taskId: string): void {
    this.#strays.delete(taskId);
    this.world.ledger.afterCommit(() => {
      try {
        if (!this.#isStopped) this.executor.forget?.(taskId);
      } catch (error) {
        this.#onError(taskId, error);
      }
    });
  }

  stop(): void {
    this.#isStopped = true;
    for (const controller of [this.tasks, this.gangs, this.binds, this.cleanups, this.objects]) controller.stop();
  }

  async #carryOut(id: string): Promise<void> {
    if (this.#strays.has(id)) return this.executor.stop({ id, jobId: id.slice(0, id.indexOf("-")) }, STRAY_GRACE_MS);
    const task = this.world.jobs.tasks.get(id);
    // In each of these cases the key comes again: after the commit, or after preparing.
    if (!task || !this.#isStoredHere(task) || this.#preparing.has(task.job.id)) return;
    const { state, startedAtMs, pod, node } = task.record;
    if (pod && task.record.reason === "Preempted")
      await this.executor.showPreempted?.(pod.id, task.record.message ?? "");
    const isToStop = state === "Killing" || task.record.commandExitCode !== undefined;
    if (isToStop) return this.executor.stop(refOf(task.record), task.job.gracePeriodMs);
    if (state !== "Bound" || startedAtMs !== undefined || pod) return;
    if (!this.#hasNode(task)) return stopTask(this.world, task, "Evicted", `its node, ${node}, is gone`);
    const askedAt = performance.now();
    await this.executor.start(asMember(this.world, task, launchOf(this.world, task)));
    this.world.meters?.bind(this.cluster, performance.now() - askedAt);
  }

  async #bind(id: string): Promise<void> {
    const task = this.world.jobs.tasks.get(id);
    if (task?.record.state !== "Allocated") return;
    if (!this.#hasNode(task)) return markUnbound(this.world, task);
    const askedAt = performance.now();
    try {
      await this.executor.bind?.(refOf(task.record).id, task.record.node ?? "");
    } catch (error) {
      if (!this.#isStopped) markUnbound(this.world, task, messageOf(error));
      return;
    }
    this.world.meters?.bind(this.cluster, performance.now() - askedAt);
    if (!this.#isStopped) markBound(this.world, task);
  }

  #hasNode({ record: { node = "" } }: LiveTask): boolean {
    return this.world.clusters.link(this.cluster)?.nodes.known.has(node) ?? false;
  }

  async #prepare(id: string): Promise<void> {
    const job = this.world.jobs.get(id);
    const tasks = job?.state === "Reserving" ? tasksToPrepare(job) : [];
    if (!job || tasks.length === 0 || !tasks.every((task) => this.#isStoredHere(task))) return;
    const { attempt } = job.record;
    this.#preparing.add(id);
    let outcome: Preparation | { type: "changed" } | string;
    try {
      outcome = (await this.executor.prepare?.(tasks.map((task) => launchOf(this.world, task)))) ?? { type: "ready" };
    } catch (error) {
      outcome = messageOf(error);
    }
    this.#preparing.delete(id);
    if (this.#isStopped) return;
    job.shapesOn.delete(this.cluster);
    // Meanwhile the gang may have been stopped, or may even have started over.
    const isOutdated = job.state !== "Reserving" || job.record.attempt !== attempt;
    if (isOutdated) for (const task of job.tasks) this.world.clusters.dispatch(task);
    else if (typeof outcome === "string") giveRoomBack(this.world, job, outcome);
    else if (outcome.type === "changed") giveRoomBack(this.world, job);
    else finishPreparing(this.world, job, outcome);
  }

  async #cleanUp(job: string): Promise<void> {
    const cleanup = this.world.cleanups.due(this.cluster, job);
    if (!cleanup) return;
    const { action, objects } = cleanup;
    if (objects) await this.executor.objects?.remove(job, objects);
    if (!objects || action === "purge") await this.executor[action]?.(job);
    if (!this.#isStopped) this.world.cleanups.finish(cleanup);
  }

  #isStoredHere({ record, lastEventId }: LiveTask): boolean {
    return record.cluster === this.cluster && lastEventId <= this.world.ledger.storedEventId;
  }

  readonly #onError = (id: string, error: unknown): void => {
    const message = messageOf(error);
    this.world.log.warn({ cluster: this.cluster, id, cause: message }, "an executor failed, and will be asked again");
    const task = this.world.jobs.tasks.get(id);
    if (task?.record.state !== "Bound") return;
    Object.assign(task.record, { reason: "NotStarted", message });
    saveTask(this.world, task);
  };
}
