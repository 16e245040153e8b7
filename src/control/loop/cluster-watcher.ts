import { isDeepStrictEqual } from "node:util";
import type { ExecutorContext } from "../../executors/contract.ts";
import type { AnyExecutor } from "../../executors/pods.ts";
import { messageOf } from "../../model/errors.ts";
import { type ClusterEvent, type ClusterState, clusterLifecycle } from "../../model/lifecycles/cluster.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { ClusterRecord } from "../../store/records.ts";
import { Occupants } from "../clusters/foreign-allocations.ts";
import { Nodes } from "../clusters/nodes.ts";
import { Dispatcher } from "../jobs/dispatcher.ts";
import { Workloads } from "../workloads/pods/pod-tracker.ts";
import type { World } from "../world.ts";
import { catchUp, letGo, loseSight, observe, type Seen } from "./observations.ts";

const RECONNECT = { firstMs: 200, longestMs: 30_000 };
/** A connection that lasted this long was a good one, and its loss starts the backoff anew. */
const STEADY_MS = 10_000;

export interface LinkSettings {
  readonly installation: string;
  readonly epoch: number;
  readonly dataDir: (cluster: string) => string;
}

/** The scheduler's standing with one cluster: connects, recovers, and does so again whenever contact is lost. */
export class ClusterLink {
  state: ClusterState = "New";
  /** Why it is not Running. */
  problem: Reason | undefined;
  readonly nodes: Nodes;
  readonly occupants: Occupants;
  readonly workloads: Workloads;
  /** Only while it is Running. */
  executor: AnyExecutor | undefined;
  dispatcher: Dispatcher | undefined;
  #connection = new AbortController();
  #isClosed = false;
  readonly #done: Promise<void>;

  constructor(
    private readonly world: World,
    public record: ClusterRecord,
    private readonly settings: LinkSettings,
  ) {
    this.nodes = new Nodes(world, record.name);
    this.occupants = new Occupants(world, record.name);
    this.workloads = new Workloads(world, record.name);
    this.#move("Register");
    this.#done = this.#keepConnected();
  }

  get name(): string {
    return this.record.name;
  }

  update(record: ClusterRecord): void {
    const { state: _, ...before } = this.record.spec;
    const { state: __, ...after } = record.spec;
    this.record = record;
    if (!isDeepStrictEqual(before, after)) this.#hangUp({ reason: "Updated", message: "its options have changed" });
    this.#tellScheduler();
  }

  remove(): Promise<void> {
    this.#move("Drain");
    letGo(this.world, this);
    this.#move("Stop");
    return this.close();
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#disconnect();
    return this.#done;
  }

  async #keepConnected(): Promise<void> {
    const { clock } = this.world;
    for (let failures = 1; !this.#isClosed; failures++) {
      const connection = new AbortController();
      this.#connection = connection;
      const startedAtMs = clock.now();
      await this.#connect(connection.signal);
      if (clock.now() - startedAtMs > STEADY_MS && this.problem?.reason === "Unreachable") failures = 1;
      if (this.#isClosed || this.problem?.reason === "Updated") continue;
      this.#connection = new AbortController();
      await sleep(clock, backoffMs(RECONNECT, failures), this.#connection.signal);
    }
  }

  /** Resolves when the connection is over, however that came about. */
  async #connect(signal: AbortSignal): Promise<void> {
    const over = new Promise((resolve) => signal.addEventListener("abort", resolve));
    let executor: AnyExecutor | undefined;
    try {
      const kind = this.world.clusters.catalog.executors.get(this.record.spec.executor);
      executor = kind.create(this.#context(kind.parseOptions(this.record.spec.options)));
      await Promise.race([this.#recover(executor, signal), over]);
      await over;
    } catch (error) {
      if (!signal.aborted) this.#hangUp({ reason: "CannotConnect", message: messageOf(error) });
    }
    try {
      await executor?.close();
    } catch (error) {
      this.world.log.warn({ cluster: this.name, cause: messageOf(error) }, "an executor did not close cleanly");
    }
  }

  async #recover(executor: AnyExecutor, signal: AbortSignal): Promise<void> {
    await executor.register();
    if (signal.aborted) return;
    this.#move("Registered");
    this.#move("Recover");
    const backlog: Seen[] = [];
    await executor.watch((observation) => {
      if (signal.aborted) return;
      if (observation.type === "unreachable") this.#hangUp({ reason: "Unreachable", message: observation.message });
      else if (this.executor === executor) observe(this.world, this, observation);
      else backlog.push(observation);
    });
    const { restore } = this.world;
    const adopt = restore.isUnread(this.name) ? await restore.prepareAdoption(this, executor, backlog) : undefined;
    if (signal.aborted) return;
    this.problem = undefined;
    this.executor = executor;
    this.dispatcher = new Dispatcher(this.world, this.name, executor);
    this.#move("Recovered");
    adopt?.();
    catchUp(this.world, this, backlog.splice(0));
    this.world.declared.follow(this.name, executor, signal);
    if (executor.autoscaling) this.world.scaleUp.start();
  }

  #hangUp(problem: Reason): void {
    const { ledger, log } = this.world;
    const isNews = problem.message !== this.problem?.message;
    this.problem = problem;
    this.#disconnect();
    if (isNews) log.warn({ cluster: this.name, cause: problem.message }, "no contact with a cluster");
    if (this.state === "Running") {
      this.#move("Recover");
      loseSight(this.world, this.name, `cannot be reached: ${problem.message}`);
    } else if (isNews) {
      ledger.record({ kind: "Cluster", name: this.name, event: "Waiting", state: this.state, ...problem });
    }
  }

  #disconnect(): void {
    this.dispatcher?.stop();
    this.dispatcher = this.executor = undefined;
    this.#connection.abort();
  }

  #context(options: unknown): ExecutorContext {
    const { dataDir, ...database } = this.settings;
    const { clusters, log } = this.world;
    const isDisconnected = (name: string): boolean => (clusters.link(name)?.state ?? "Running") !== "Running";
    return { cluster: this.name, options, dataDir: dataDir(this.name), ...database, isDisconnected, log };
  }

  /** After a reconnection some events do not apply, and change nothing. */
  #move(event: ClusterEvent): void {
    const state = clusterLifecycle.next(this.state, event);
    if (!state) return;
    this.state = state;
    this.world.ledger.record({ kind: "Cluster", name: this.name, event, state, ...this.problem });
    this.#tellScheduler();
  }

  #tellScheduler(): void {
    this.world.scheduler.setClusterOpen(this.name, this.state === "Running" && this.record.spec.state === "open");
  }
}
