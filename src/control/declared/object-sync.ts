import type {
  DeclarationRefusal,
  DeclaredKind,
  DeclaredManifest,
  DeclaredObject,
  DeclaredSource,
  DeclaredStatus,
  DeclaringExecutor,
} from "../../executors/declared.ts";
import { type ErrorCode, MusterError, messageOf } from "../../model/errors.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { sleep } from "../../runtime/clock.ts";
import { Controller } from "../../runtime/controller.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { DeclaredRecord } from "../../store/declared.ts";
import type { Kernel } from "../kernel/index.ts";
import { jobReconciler } from "./jobs.ts";
import { queueReconciler } from "./queues.ts";
import { type Reconciler, type ReconcilerDeps, titleOf } from "./reconciler.ts";
import { swarmReconciler } from "./swarms.ts";

const RECONCILERS: Record<DeclaredKind, Reconciler> = {
  Job: jobReconciler,
  Queue: queueReconciler,
  Swarm: swarmReconciler,
};

/** However many objects of a kind there are, they are refreshed at most twenty a second. */
const REFRESH_GAP_MS = 50;

export type SyncDeps = ReconcilerDeps & Pick<Kernel, "committer" | "log">;

/** Keeps Muster in step with the objects of one cluster, and their status with Muster, for one connection. */
export class ObjectSync {
  readonly #source: DeclaredSource;
  readonly #controller: Controller<string>;
  readonly #refreshes: Alarms<string>;
  /** By kind, the objects whose status may still change. */
  readonly #open = new Map<DeclaredKind, Set<string>>();
  /** The refused objects that may yet be accepted unchanged, each with the reason for its refusal. */
  readonly #refused = new Map<string, string>();
  /** By object, a digest of the status that was last written to it. */
  readonly #shown = new Map<string, string>();

  constructor(
    private readonly deps: SyncDeps,
    private readonly cluster: string,
    executor: DeclaringExecutor,
    private readonly signal: AbortSignal,
  ) {
    const { clock, log } = deps;
    this.#controller = new Controller({
      clock,
      workers: 32,
      backoff: { firstMs: 200, longestMs: 30_000 },
      reconcile: (id) => this.#reconcile(id),
      onError: (id, error) => log.error({ cluster, id, cause: messageOf(error) }, "cannot follow an object"),
    });
    this.#refreshes = new Alarms(clock, (id) => this.enqueue(id));
    this.#source = executor.followDeclared({
      changed: (id) => this.enqueue(id),
      listed: () => {
        for (const { id } of deps.declared.on(cluster)) if (!this.#source.get(id)) this.enqueue(id);
      },
    });
    signal.addEventListener("abort", () => {
      this.#controller.stop();
      this.#refreshes.clear();
    });
  }

  enqueue(id: string): void {
    this.#controller.add(id);
  }

  /** Reconciles refused objects again, since something that they lacked may now exist. */
  retryRefused(only?: ErrorCode): void {
    for (const [id, reason] of this.#refused) {
      if (reason !== (only ?? reason)) continue;
      this.#refused.delete(id);
      this.enqueue(id);
    }
  }

  async #reconcile(id: string): Promise<void> {
    const { deps, cluster } = this;
    // The object may have been enqueued in the middle of a change. Yielding also lets requests in between.
    await sleep(deps.clock, 0);
    if (this.signal.aborted) return;
    if (deps.committer.failure) throw deps.committer.failure;
    const object = this.#source.get(id);
    if (!object) return this.#forget(id);
    const before = deps.declared.get(id);
    if (before && before.cluster !== cluster) {
      if (deps.clusters.get(before.cluster)) return this.#refreshLater(object);
      // The same Kubernetes cluster has been added again under another name.
      deps.declared.set(id, { ...before, cluster, title: titleOf(cluster, object) });
    }
    if (!object.manifest && !object.refusal) return this.#close(id);

    const refusal = object.manifest ? await this.#put(object, object.manifest) : object.refusal;
    const made = deps.declared.get(id);
    const view = made && (await RECONCILERS[made.kind].view(deps, made));
    if (this.signal.aborted || (made && made.cluster !== cluster)) return;
    this.#show(id, { generation: object.generation, refusal, view, isUnmade: !made && !object.wasMade });
    if (refusal && object.manifest) this.#refused.set(id, refusal.reason);
    else this.#refused.delete(id);
    if (view || this.#refused.has(id)) this.#refreshLater(object);
  }

  async #put(object: DeclaredObject, manifest: DeclaredManifest): Promise<DeclarationRefusal | undefined> {
    const { deps, cluster } = this;
    const { id, kind, resource, namespace, generation } = object;
    const made = deps.declared.get(id);
    // The database is older than the object's status, as after a restore from a backup.
    if (!made && object.wasMade) return undefined;
    const sibling = (name: string, of: string): DeclaredRecord | undefined =>
      deps.declared.get(this.#source.find({ resource: of, namespace, name })?.id ?? "");
    try {
      const change = await RECONCILERS[kind].prepare(deps, { cluster, object, manifest, made, sibling });
      await deps.committer.longChanges.between(() => {
        if (this.signal.aborted || deps.declared.get(id) !== made) return;
        const target = change();
        if (target === made?.target && generation === made.generation) return;
        deps.declared.set(id, { id, cluster, resource, title: titleOf(cluster, object), kind, target, generation });
        if (!made) this.retryRefused("UnknownDependency");
      });
      return undefined;
    } catch (error) {
      if (!(error instanceof MusterError) || error.code === "Unavailable") throw error;
      return { reason: error.code, message: error.message };
    }
  }

  #show(id: string, status: DeclaredStatus): void {
    const digest = digestOf({ ...status, view: status.view?.status });
    if (this.#shown.get(id) === digest) return;
    this.#shown.set(id, digest);
    this.deps.committer.afterCommit(() => this.#source.show(id, status));
  }

  #refreshLater({ id, kind }: DeclaredObject): void {
    const open = (this.#open.get(kind) ?? new Set<string>()).add(id);
    this.#open.set(kind, open);
    this.#refreshes.set(id, this.deps.clock.now() + Math.max(RECONCILERS[kind].refreshMs, open.size * REFRESH_GAP_MS));
  }

  #close(id: string): void {
    for (const ids of [...this.#open.values(), this.#refused, this.#shown]) ids.delete(id);
    this.#refreshes.set(id, undefined);
  }

  #forget(id: string): void {
    const { deps, cluster } = this;
    this.#close(id);
    const made = deps.declared.get(id);
    if (made?.cluster !== cluster || !this.#source.isListed(made.resource)) return;
    RECONCILERS[made.kind].release(deps, made);
    deps.declared.set(id, undefined);
  }
}
