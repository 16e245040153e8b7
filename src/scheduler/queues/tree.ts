import { parentOf } from "../../model/queue-path.ts";
import { isOnNodes } from "../../model/quota-resources.ts";
import { NOTHING } from "../../model/resources.ts";
import type { JobTerms, QueuePolicy } from "../types.ts";
import type { Account } from "./account.ts";
import { hasCeilings } from "./ceilings.ts";
import type { Scale } from "./meter.ts";
import { QueueInfo, type ReorderListener } from "./queue.ts";

/** All queues, by name. Dots in the names make the tree, whose root has no name and no jobs of its own. */
export class QueueTree {
  readonly root: QueueInfo;
  readonly responsive = new Set<QueueInfo>();
  readonly #byName = new Map<string, QueueInfo>();
  #nextId = 0;
  #keptOfCapacity: readonly string[] = [];

  constructor(
    private readonly scale: Scale,
    private readonly onReorder: ReorderListener,
  ) {
    this.root = this.#create("", undefined);
  }

  /** Returns every queue but the root. */
  all(): QueueInfo[] {
    return [...this.#byName.values()];
  }

  find(name: string): QueueInfo | undefined {
    return this.#byName.get(name);
  }

  /** Returns the queue of that name, and makes it if need be. A queue that has no policy yet has no limits. */
  get(name: string): QueueInfo {
    let queue = this.#byName.get(name);
    if (!queue) {
      if (name === this.root.name) return this.root;
      const parent = parentOf(name);
      queue = this.#create(name, parent === undefined ? this.root : this.get(parent));
      this.#byName.set(name, queue);
    }
    return queue;
  }

  account(terms: Pick<JobTerms, "queue" | "user" | "userGroups">): Account {
    return this.get(terms.queue).accountOf(terms);
  }

  /** Sets a queue's policy. Returns true if the root has begun to be metered, so that every account has more meters. */
  setPolicy(policy: QueuePolicy): boolean {
    const { root } = this;
    const queue = this.get(policy.name);
    const keptAny = queue.keeping.keepsAny;
    queue.setPolicy(policy);
    this.responsive[policy.order === "responsive" ? "add" : "delete"](queue);
    const hadRootLimit = root.meter.isLimited;
    if (keptAny || queue.keeping.keepsAny) this.#readKept();
    const begins = !root.isMetered && (this.#keptOfCapacity.length > 0 || hasCeilings(root.policy));
    if (begins) root.startMetering();
    if (begins || hadRootLimit !== root.meter.isLimited) root.readLimits();
    return begins;
  }

  /** Has the root's limit follow the size of the clusters. Returns false if nothing that is kept depends on that. */
  readCapacity(): boolean {
    if (this.#keptOfCapacity.length === 0) return false;
    this.#limitRoot();
    return true;
  }

  /** Returns the queue that was removed, if there was one. */
  remove(name: string): QueueInfo | undefined {
    const queue = this.#byName.get(name);
    this.#byName.delete(name);
    if (queue) this.responsive.delete(queue);
    queue?.parent?.children.splice(queue.parent.children.indexOf(queue), 1);
    queue?.parent?.childrenWithPriority.delete(queue);
    queue?.parent?.readMin();
    if (queue?.policy.keep) {
      queue.keeping.set(undefined);
      this.#readKept();
      this.root.readLimits();
    }
    return queue;
  }

  /** What a queue keeps comes out of each max above it. Where there is none, it comes out of the clusters' size. */
  #readKept(): void {
    const unbounded = this.all().flatMap(({ policy: { keep = NOTHING }, policies: [, ...above] }) =>
      [...keep.keys()].filter((resource) => isOnNodes(resource) && !above.some(({ max }) => max.has(resource))),
    );
    this.#keptOfCapacity = [...new Set(unbounded)];
    this.#limitRoot();
  }

  #limitRoot(): void {
    const { meter, policy } = this.root;
    const { amounts } = this.scale.capacity;
    const sizes = this.#keptOfCapacity.map((resource) => [resource, amounts.get(resource) ?? 0n] as const);
    meter.setCeiling({ ...policy, max: new Map([...policy.max, ...sizes]) });
    meter.isCapacity = sizes.length > 0;
  }

  #create(name: string, parent: QueueInfo | undefined): QueueInfo {
    return new QueueInfo(this.#nextId++, name, parent, this.scale, this.onReorder);
  }
}
