import { isDeepStrictEqual } from "node:util";
import type { AnyObject, Follower, Kind } from "../../../kube/index.ts";
import { MusterError } from "../../../model/errors.ts";
import type {
  DeclarationRefusal,
  DeclaredListener,
  DeclaredObject,
  DeclaredSource,
  DeclaredStatus,
  ObjectName,
} from "../../declared.ts";
import type { ObjectCache } from "../objects/object-cache.ts";
import type { CachedObject } from "../objects/views.ts";
import type { ClusterSession } from "../session.ts";
import { ELASTIC_QUOTA, VOLCANO_QUEUE } from "./foreign-kinds.ts";
import { type AdapterContext, type KindAdapter, type ParsedDeclaration, resourceOf, statusOf } from "./kind-adapter.ts";
import { OWN_JOB, OWN_QUEUE, OWN_SWARM } from "./own-kinds.ts";
import { type StatusUpdate, StatusWriter } from "./status-writer.ts";

/** Queues come first, so that work finds its queue as it now is. */
const ADAPTERS: readonly KindAdapter[] = [OWN_QUEUE, VOLCANO_QUEUE, ELASTIC_QUOTA, OWN_SWARM, OWN_JOB];

interface Entry {
  readonly adapter: KindAdapter;
  readonly kind: Kind;
  readonly object: AnyObject;
  /** The object's meaning is worked out when it is first needed. */
  meaning?: Partial<ParsedDeclaration> & { readonly refusal?: DeclarationRefusal };
}

/** The objects of a cluster that declare work and queues. None is ever given a finalizer. */
export class ClusterObjects implements DeclaredSource {
  readonly #followers = new Map<string, Follower<AnyObject, Entry>>();
  readonly #entries = new Map<string, Entry>();
  readonly #standings = new Map<string, DeclaredStatus>();
  readonly #claims: StatusWriter;
  readonly #statuses: StatusWriter;
  #hasBegun = false;

  constructor(
    private readonly session: ClusterSession,
    private readonly installation: string,
    private readonly listener: DeclaredListener,
    private readonly groups: Pick<ObjectCache, "phasesIn" | "observe">,
  ) {
    // Objects are claimed one at a time, so that work keeps the order in which it came.
    this.#claims = new StatusWriter(session, { workers: 1, restMs: 0 }, (id) => this.#claimFor(id));
    this.#statuses = new StatusWriter(session, { workers: 4, restMs: 50 }, (id) => this.#updateFor(id));
    for (const adapter of ADAPTERS) {
      const follower = session.served.follow(adapter.versions, {
        project: (object, kind): Entry => ({ adapter, kind, object: trim(object) }),
        created: (entry) => this.#put(entry),
        updated: (entry) => this.#put(entry),
        deleted: (entry) => this.#remove(entry),
        stateChanged: () => this.#hasBegun && listener.listed(),
      });
      this.#followers.set(resourceOf(adapter), follower);
    }
    groups.observe((view) => this.#recount(view));
    void this.#begin();
  }

  get(id: string): DeclaredObject | undefined {
    const entry = this.#entries.get(id);
    if (!entry) return undefined;
    const { adapter, object } = entry;
    const { name, namespace, generation = 0 } = object.metadata;
    const { manifest, parents, refusal } = this.#isOurs(entry) ? this.#meaningOf(entry) : {};
    const wasMade = statusOf(object).id !== undefined;
    const resource = resourceOf(adapter);
    return { id, kind: adapter.becomes, resource, namespace, name, generation, wasMade, manifest, parents, refusal };
  }

  find({ resource, ...ref }: ObjectName): DeclaredObject | undefined {
    return this.get(this.#followers.get(resource)?.get(ref)?.object.metadata.uid ?? "");
  }

  isListed(resource: string): boolean {
    const state = this.#followers.get(resource)?.state;
    return state === "synced" || state === "absent";
  }

  show(id: string, standing: DeclaredStatus): void {
    if (!this.#entries.has(id)) return;
    this.#standings.set(id, standing);
    this.#statuses.add(id);
  }

  async #begin(): Promise<void> {
    await Promise.all([...this.#followers.values()].map((follower) => follower.settled()));
    if (this.session.signal.aborted) return;
    this.#hasBegun = true;
    this.listener.listed();
    const age = ({ object }: Entry): number => Date.parse(object.metadata.creationTimestamp);
    const inOrder = (a: Entry, b: Entry): number =>
      ADAPTERS.indexOf(a.adapter) - ADAPTERS.indexOf(b.adapter) || age(a) - age(b);
    for (const entry of [...this.#entries.values()].sort(inOrder)) this.#tell(entry);
  }

  #put(entry: Entry): void {
    const { uid, deletionTimestamp } = entry.object.metadata;
    // Another controller's finalizer may keep the object, but must not keep its work alive.
    if (deletionTimestamp !== undefined) return this.#remove(entry);
    const before = this.#entries.get(uid);
    this.#entries.set(uid, entry);
    if (!before || isEdited(before.object, entry.object)) this.#rereadOthers(entry);
    this.#tell(entry);
  }

  #remove(entry: Entry): void {
    const { uid } = entry.object.metadata;
    if (!this.#entries.delete(uid)) return;
    this.#standings.delete(uid);
    this.#statuses.forget(uid);
    if (this.#hasBegun) this.listener.changed(uid);
    this.#rereadOthers(entry);
  }

  #tell(entry: Entry): void {
    if (!this.#hasBegun) return;
    const { uid } = entry.object.metadata;
    if (this.#claimFor(uid)) this.#claims.add(uid);
    this.listener.changed(uid);
  }

  #rereadOthers({ adapter }: Entry): void {
    if (!adapter.isInterdependent || !this.#hasBegun) return;
    for (const other of this.#followers.get(resourceOf(adapter))?.values() ?? []) {
      other.meaning = undefined;
      this.#tell(other);
    }
  }

  /** A PodGroup can come, go or change its phase while its queue's usage stays the same. */
  #recount(view: CachedObject): void {
    const name = view.type === "group" && view.dialect === "volcano" ? view.terms.queue : undefined;
    const queue = name && this.#followers.get(resourceOf(VOLCANO_QUEUE))?.get({ name });
    if (queue) this.#statuses.add(queue.object.metadata.uid);
  }

  #isOurs({ adapter, object }: Entry): boolean {
    return !adapter.isWork || statusOf(object).installation === this.installation;
  }

  #meaningOf(entry: Entry): NonNullable<Entry["meaning"]> {
    try {
      entry.meaning ??= entry.adapter.read(entry.object, this.#contextOf(entry)) ?? {};
    } catch (error) {
      if (!(error instanceof MusterError)) throw error;
      entry.meaning = { refusal: { reason: error.code, message: error.message } };
    }
    return entry.meaning;
  }

  #contextOf({ adapter }: Entry): AdapterContext {
    const follower = this.#followers.get(resourceOf(adapter));
    return { options: this.session.options, groups: this.groups, other: (name) => follower?.get({ name })?.object };
  }

  /**
   * Marks unclaimed work as this installation's. The write applies only to the version that was seen, so of two
   * installations one wins.
   */
  #claimFor(id: string): StatusUpdate | undefined {
    const entry = this.#entries.get(id);
    if (!entry?.adapter.isWork || statusOf(entry.object).installation !== undefined) return undefined;
    return { ...entry, status: { installation: this.installation }, warnings: [] };
  }

  #updateFor(id: string): StatusUpdate | undefined {
    const [entry, standing] = [this.#entries.get(id), this.#standings.get(id)];
    if (!entry || !standing || !this.#isOurs(entry)) return undefined;
    // Another Cluster for the same Kubernetes has made its job since, and a late answer would call that job gone.
    if (standing.isUnmade && statusOf(entry.object).id !== undefined) return undefined;
    const ignored = (this.#meaningOf(entry).warnings ?? []).map((message) => ({ reason: "Ignored", message }));
    const warnings = standing.refusal ? [standing.refusal, ...ignored] : ignored;
    return { ...entry, status: entry.adapter.status(entry.object, standing, this.#contextOf(entry)), warnings };
  }
}

function isEdited({ metadata: before }: AnyObject, { metadata: after }: AnyObject): boolean {
  return before.generation !== after.generation || !isDeepStrictEqual(before.annotations, after.annotations);
}

/** Copies an object without the records of who applied what, which are larger than the object. */
function trim({ apiVersion, kind, metadata, spec, status }: AnyObject): AnyObject {
  const { name, namespace, uid, resourceVersion, generation, creationTimestamp, deletionTimestamp, labels } = metadata;
  const { "kubectl.kubernetes.io/last-applied-configuration": _, ...annotations } = metadata.annotations ?? {};
  const times = { creationTimestamp, deletionTimestamp };
  const kept = { name, namespace, uid, resourceVersion, generation, labels, annotations, ...times };
  return { apiVersion, kind, metadata: kept, spec, status };
}
