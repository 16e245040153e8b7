import { isDeepStrictEqual } from "node:util";
import type { BlobStore } from "../../blobs/blob-store.ts";
import type { AnyExecutor } from "../../executors/pods.ts";
import { messageOf } from "../../model/errors.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import { inSlices } from "../../runtime/slices.ts";
import { type Steps, untilAborted } from "../../runtime/steps.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { ClusterRecord } from "../../store/records.ts";
import type { Store } from "../../store/store.ts";
import { type Clusters, Connection, type ConnectionDeps, type LiveCluster } from "../clusters/index.ts";
import type { AnyObservation } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Restore } from "../restore/index.ts";
import { catchUp, isOfNode, loseContact, type ObservingDeps, observe } from "./observations.ts";

const RECONNECT = { firstMs: 200, longestMs: 30_000 };
/** A connection that lasted this long was a good one, and its loss starts the backoff anew. */
const STEADY_MS = 10_000;

export interface WatcherDeps extends ConnectionDeps, ObservingDeps, Pick<Kernel, "committer"> {
  readonly clusters: Clusters;
  readonly blobs: BlobStore;
  readonly restore: Restore;
  readonly store: Pick<Store, "installation" | "epoch">;
  readonly dataDir: (cluster: string) => string;
  /** Called when the cluster has been read in full. The signal aborts when contact is lost. */
  connected(connection: Connection, signal: AbortSignal): void;
}

/** Keeps contact with one cluster: connects, reads all of it, and does so again whenever contact is lost. */
export class ClusterWatcher {
  /** Ends the present try at a connection, or the wait before the next. */
  #attempt = new AbortController();
  #isClosed = false;
  readonly #done: Promise<void>;

  constructor(
    private readonly deps: WatcherDeps,
    private readonly cluster: LiveCluster,
  ) {
    cluster.transition("Register");
    this.#done = this.#keepConnected();
  }

  update(record: ClusterRecord): void {
    const ofExecutor = ({ spec }: ClusterRecord): unknown => ({
      ...spec,
      state: undefined,
      topology: undefined,
      quarantine: undefined,
    });
    const [before, after] = [this.cluster.record, record].map(ofExecutor);
    this.cluster.record = record;
    if (!isDeepStrictEqual(before, after))
      this.#dropConnection({ reason: "Updated", message: "its options have changed" });
    this.cluster.tellScheduler();
    this.deps.quarantines.review(this.cluster);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#disconnect();
    return this.#done;
  }

  async #keepConnected(): Promise<void> {
    const { cluster } = this;
    const { clock } = this.deps;
    for (let failures = 1; !this.#isClosed; failures++) {
      this.#attempt = new AbortController();
      const startedAtMs = clock.now();
      await this.#connect(this.#attempt.signal);
      if (clock.now() - startedAtMs > STEADY_MS && cluster.problem?.reason === "Unreachable") failures = 1;
      if (this.#isClosed || cluster.problem?.reason === "Updated") continue;
      this.#attempt = new AbortController();
      await sleep(clock, backoffMs(RECONNECT, failures), this.#attempt.signal);
    }
  }

  /** Resolves when the connection is over, however that came about. */
  async #connect(signal: AbortSignal): Promise<void> {
    const { clusters, log, store, dataDir, blobs } = this.deps;
    const { installation, epoch } = store;
    const { name: cluster, spec } = this.cluster.record;
    const isDisconnected = (name: string): boolean => (clusters.get(name)?.state ?? "Running") !== "Running";
    const over = new Promise((resolve) => signal.addEventListener("abort", resolve));
    let executor: AnyExecutor | undefined;
    try {
      const kind = clusters.catalog.executors.get(spec.executor);
      const options = kind.parseOptions(spec.options);
      executor = kind.create({
        cluster,
        options,
        dataDir: dataDir(cluster),
        blobs,
        installation,
        epoch,
        isDisconnected,
        log,
      });
      await Promise.race([this.#recover(executor, signal), over]);
      await over;
    } catch (error) {
      if (!signal.aborted) this.#dropConnection({ reason: "CannotConnect", message: messageOf(error) });
    }
    try {
      await executor?.close();
    } catch (error) {
      log.warn({ cluster, cause: messageOf(error) }, "an executor did not close cleanly");
    }
  }

  async #recover(executor: AnyExecutor, signal: AbortSignal): Promise<void> {
    const { cluster, deps } = this;
    const { restore } = deps;
    await executor.register();
    if (signal.aborted) return;
    cluster.transition("Registered");
    cluster.transition("Recover");
    const unapplied: AnyObservation[] = [];
    await executor.watch((observation) => {
      if (signal.aborted) return;
      if (observation.type === "unreachable")
        return this.#dropConnection({ reason: "Unreachable", message: observation.message });
      if (cluster.state === "Running") return this.#observeLive(observation, signal);
      // Nodes depend on nothing else, so they are taken in while the cluster is still sending its pods.
      if (!cluster.connection && isOfNode(observation)) observe(deps, cluster, observation);
      unapplied.push(observation);
    });
    const adopt = restore.isUnread(cluster.name)
      ? await restore.prepareAdoption(cluster, executor, unapplied)
      : undefined;
    if (signal.aborted) return;
    cluster.problem = undefined;
    cluster.connection = new Connection(deps, cluster.name, executor);
    adopt?.();
    await inSlices(deps.clock, untilAborted(signal, this.#resume(cluster.connection, unapplied, signal)));
  }

  /** What a task's end means depends on whether it got its warning, so the end waits for a call that is under way. */
  #observeLive(seen: AnyObservation, signal: AbortSignal): void {
    const { cluster, deps } = this;
    const call = seen.type === "taskEnded" ? deps.jobs.taskOn(cluster, seen.taskId)?.warningCall : undefined;
    if (!(call instanceof Promise)) return observe(deps, cluster, seen);
    const apply = (): void => (signal.aborted ? undefined : observe(deps, cluster, seen));
    void call.then(apply, apply);
  }

  /** Work is placed again only once all that the cluster has reported is applied, however long that takes. */
  *#resume(connection: Connection, unapplied: AnyObservation[], signal: AbortSignal): Steps {
    const { cluster, deps } = this;
    yield* catchUp(deps, cluster, unapplied.splice(0));
    while (unapplied.length > 0) for (const seen of unapplied.splice(0)) yield observe(deps, cluster, seen);
    cluster.transition("Recovered");
    deps.jobs.touchAll();
    deps.connected(connection, signal);
  }

  #dropConnection(problem: Reason): void {
    const { committer, log, jobs } = this.deps;
    const { cluster } = this;
    const { name, state, isCatchingUp } = cluster;
    const isNewProblem = problem.message !== cluster.problem?.message;
    cluster.problem = problem;
    this.#disconnect();
    if (isNewProblem) log.warn({ cluster: name, cause: problem.message }, "no contact with a cluster");
    if (state === "Running") cluster.transition("Recover");
    else if (isNewProblem) committer.record({ kind: "Cluster", name, event: "Waiting", state, ...problem });
    if (state === "Running" || isCatchingUp) loseContact(jobs, name, `cannot be reached: ${problem.message}`);
    if (isCatchingUp) jobs.touchAll();
  }

  #disconnect(): void {
    this.cluster.connection?.close();
    this.cluster.connection = undefined;
    this.#attempt.abort();
  }
}
