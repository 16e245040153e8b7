import type {
  DeclaredKind,
  DeclaredManifest,
  DeclaredObject,
  DeclaredSource,
  DeclaringExecutor,
  Refusal,
  Standing,
} from "../../executors/declared.ts";
import { type ErrorCode, MusterError, messageOf } from "../../model/errors.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { sleep } from "../../runtime/clock.ts";
import { Controller } from "../../runtime/controller.ts";
import type { DeclaredRecord } from "../../store/declared.ts";
import { digestOf } from "../kernel/digest.ts";
import type { World } from "../world.ts";
import { jobKeeper } from "./jobs.ts";
import { type Keeper, titleOf } from "./keeper.ts";
import { queueKeeper } from "./queues.ts";
import { swarmKeeper } from "./swarms.ts";

const KEEPERS: Record<DeclaredKind, Keeper> = { Job: jobKeeper, Queue: queueKeeper, Swarm: swarmKeeper };

/** However many objects of a kind there are, they are refreshed at most twenty a second. */
const REFRESH_GAP_MS = 50;

/** Keeps Muster in step with the objects of one cluster, and their status with Muster, for one connection. */
export class ObjectSync {
  readonly #source: DeclaredSource;
  readonly #controller: Controller<string>;
  readonly #refreshes: Alarms<string>;
  /** By kind, the objects whose status may still change. */
  readonly #open = new Map<DeclaredKind, Set<string>>();
  /** Those that may yet be accepted as they are, each with the reason why it was not. */
  readonly #refused = new Map<string, string>();
  /** A digest of what each was last told. */
  readonly #shown = new Map<string, string>();

  constructor(
    private readonly world: World,
    private readonly cluster: string,
    executor: DeclaringExecutor,
    private readonly signal: AbortSignal,
  ) {
    const { clock, log } = world;
    this.#controller = new Controller({
      clock,
      workers: 32,
      backoff: { firstMs: 200, longestMs: 30_000 },
      reconcile: (id) => this.#reconcile(id),
      onError: (id, error) => log.error({ cluster, id, cause: messageOf(error) }, "cannot follow an object"),
    });
    this.#refreshes = new Alarms(clock, (id) => this.look(id));
    this.#source = executor.followDeclared({
      changed: (id) => this.look(id),
      listed: () => {
        for (const { id } of world.declared.on(cluster)) if (!this.#source.get(id)) this.look(id);
      },
    });
    signal.addEventListener("abort", () => {
      this.#controller.stop();
      this.#refreshes.clear();
    });
  }

  look(id: string): void {
    this.#controller.add(id);
  }

  /** Something has come or changed that they may have lacked. */
  retryRefused(only?: ErrorCode): void {
    for (const [id, reason] of this.#refused) {
      if (reason !== (only ?? reason)) continue;
      this.#refused.delete(id);
      this.look(id);
    }
  }

  async #reconcile(id: string): Promise<void> {
    const { world, cluster } = this;
    // It may have been asked for in the middle of a change. This also lets requests in between.
    await sleep(world.clock, 0);
    if (this.signal.aborted) return;
    if (world.ledger.failure) throw world.ledger.failure;
    const object = this.#source.get(id);
    if (!object) return this.#forget(id);
    const before = world.declared.get(id);
    if (before && before.cluster !== cluster) {
      if (world.clusters.link(before.cluster)) return this.#refreshLater(object);
      // The same Kubernetes, added again under another name.
      world.declared.put({ ...before, cluster, title: titleOf(cluster, object) });
    }
    if (!object.manifest && !object.refusal) return this.#close(id);

    const refusal = object.manifest ? await this.#put(object, object.manifest) : object.refusal;
    const made = world.declared.get(id);
    const view = made && (await KEEPERS[made.kind].view(world, made));
    if (this.signal.aborted || (made && made.cluster !== cluster)) return;
    this.#show(id, { generation: object.generation, refusal, view, isUnmade: !made && !object.wasMade });
    if (refusal && object.manifest) this.#refused.set(id, refusal.reason);
    else this.#refused.delete(id);
    if (view || this.#refused.has(id)) this.#refreshLater(object);
  }

  async #put(object: DeclaredObject, manifest: DeclaredManifest): Promise<Refusal | undefined> {
    const { world, cluster } = this;
    const { id, kind, resource, namespace, generation } = object;
    const made = world.declared.get(id);
    // The database is older than the object's status, as after a restore from a backup.
    if (!made && object.wasMade) return undefined;
    const sibling = (name: string, of: string): DeclaredRecord | undefined =>
      world.declared.get(this.#source.find({ resource: of, namespace, name })?.id ?? "");
    try {
      const change = await KEEPERS[kind].prepare(world, { cluster, object, manifest, made, sibling });
      if (this.signal.aborted || world.declared.get(id) !== made) return undefined;
      const target = change();
      if (target === made?.target && generation === made.generation) return undefined;
      world.declared.put({ id, cluster, resource, title: titleOf(cluster, object), kind, target, generation });
      if (!made) this.retryRefused("UnknownDependency");
      return undefined;
    } catch (error) {
      if (!(error instanceof MusterError) || error.code === "Unavailable") throw error;
      return { reason: error.code, message: error.message };
    }
  }

  #show(id: string, standing: Standing): void {
    const digest = digestOf({ ...standing, view: standing.view?.status });
    if (this.#shown.get(id) === digest) return;
    this.#shown.set(id, digest);
    this.world.ledger.afterCommit(() => this.#source.show(id, standing));
  }

  #refreshLater({ id, kind }: DeclaredObject): void {
    const open = (this.#open.get(kind) ?? new Set<string>()).add(id);
    this.#open.set(kind, open);
    this.#refreshes.set(id, this.world.clock.now() + Math.max(KEEPERS[kind].refreshMs, open.size * REFRESH_GAP_MS));
  }

  #close(id: string): void {
    for (const ids of [...this.#open.values(), this.#refused, this.#shown]) ids.delete(id);
    this.#refreshes.set(id, undefined);
  }

  #forget(id: string): void {
    const { world } = this;
    this.#close(id);
    const made = world.declared.get(id);
    if (made?.cluster !== this.cluster || !this.#source.isListed(made.resource)) return;
    KEEPERS[made.kind].release(world, made);
    world.declared.remove(id);
  }
}
