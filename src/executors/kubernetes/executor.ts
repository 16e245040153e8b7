import { setMaxListeners } from "node:events";
import { parseDuration } from "../../model/duration.ts";
import type { Needs } from "../../model/needs.ts";
import type { ExecutorContext, GroupSpec, LogOptions, NodeChange, Output, Rendezvous, TaskRef } from "../contract.ts";
import type { HeldLaunch, PodExecutor, Waiting } from "../pods.ts";
import type { KubernetesOptions } from "./options.ts";
import { checkPermissions } from "./permissions.ts";
import { openSession, type Report } from "./session.ts";
import { Workings } from "./workings.ts";

/** One connection to a Kubernetes cluster. Once it has lost sight of the cluster, it does nothing more. */
export class KubernetesExecutor implements PodExecutor {
  readonly autoscaling: PodExecutor["autoscaling"];
  readonly #over = new AbortController();
  #workings: Workings | undefined;
  #listener: Report | undefined;
  #closing: Promise<void> | undefined;

  constructor(private readonly context: ExecutorContext<KubernetesOptions>) {
    const { autoscaling, scaleUpTimeout } = context.options;
    this.autoscaling = autoscaling ? { timeoutMs: parseDuration(scaleUpTimeout) } : undefined;
    setMaxListeners(0, this.#over.signal);
  }

  async register(): Promise<void> {
    const session = await openSession(this.context, this.#report, this.#over.signal);
    this.#over.signal.throwIfAborted();
    this.#workings = new Workings(session, this.context.dataDir);
    await checkPermissions(session);
  }

  async watch(report: Report): Promise<void> {
    const { signal } = this.#over;
    const workings = this.#live;
    this.#listener = report;
    const over = new Promise((resolve) => signal.addEventListener("abort", resolve));
    await Promise.race([workings.start(), over]);
    signal.throwIfAborted();
  }

  needs(group: GroupSpec): Needs {
    return this.#workings?.needs.of(group) ?? { resources: group.resources };
  }

  rendezvous(group: GroupSpec): Rendezvous {
    return this.#registered.services.rendezvous(group);
  }

  async prepare(tasks: readonly HeldLaunch[]): ReturnType<PodExecutor["prepare"]> {
    return this.#live.launcher.prepare(tasks);
  }

  async start(task: HeldLaunch): Promise<void> {
    return this.#live.launcher.start(task);
  }

  async bind(podId: string, node: string): Promise<void> {
    return this.#live.observed.bind(podId, node);
  }

  async stop(task: TaskRef, gracePeriodMs: number): Promise<void> {
    const { observed, removal } = this.#live;
    const pod = observed.get(task.id);
    return pod ? observed.stop(pod) : removal.stop(task, gracePeriodMs);
  }

  forget(taskId: string): void {
    if (!this.#over.signal.aborted) this.#workings?.removal.forget(taskId);
  }

  showWaiting(podId: string, why: Waiting): void {
    this.#workings?.observed.showWaiting(podId, why);
  }

  isShielded(id: string): boolean {
    return this.#workings?.isShielded(id) ?? false;
  }

  showDemand(jobId: string, groups: readonly { group: GroupSpec; count: number }[], message: string): void {
    this.#workings?.demand.show(jobId, groups, message);
  }

  async *logs(task: TaskRef, options: LogOptions): AsyncGenerator<Output, void> {
    yield* this.#live.logs.read(task, options);
  }

  async changeNode(name: string, change: NodeChange): Promise<void> {
    return this.#live.cache.nodes.change(name, change);
  }

  async collect(jobId: string): Promise<void> {
    return this.#live.collect(jobId, true);
  }

  async purge(jobId: string): Promise<void> {
    return this.#live.collect(jobId, false);
  }

  async close(): Promise<void> {
    this.#over.abort(new Error("the connection to the cluster was closed"));
    this.#closing ??= this.#workings?.close();
    await this.#closing;
  }

  readonly #report: Report = (observation) => {
    if (this.#over.signal.aborted) return;
    if (observation.type === "unreachable") this.#over.abort(new Error(observation.message));
    this.#listener?.(observation);
  };

  get #registered(): Workings {
    if (!this.#workings) throw new Error("the executor has not been registered");
    return this.#workings;
  }

  get #live(): Workings {
    this.#over.signal.throwIfAborted();
    return this.#registered;
  }
}
