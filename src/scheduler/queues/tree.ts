import { parentOf } from "../../model/queue-path.ts";
import type { JobTerms } from "../types.ts";
import type { Account } from "./account.ts";
import type { Scale } from "./meter.ts";
import { QueueInfo, type ReorderListener } from "./queue.ts";

/** All queues, by name. Dots in the names make the tree, whose root has no name and no jobs of its own. */
export class QueueTree {
  readonly root: QueueInfo;
  readonly #byName = new Map<string, QueueInfo>();
  #nextId = 0;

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

  /** Returns the queue of that name, and makes it if need be. A queue that has no policy yet has no limits. */
  get(name: string): QueueInfo {
    let queue = this.#byName.get(name);
    if (!queue) {
      const parent = parentOf(name);
      queue = this.#create(name, parent === undefined ? this.root : this.get(parent));
      this.#byName.set(name, queue);
    }
    return queue;
  }

  account({ queue, user }: Pick<JobTerms, "queue" | "user">): Account {
    return this.get(queue).account(user);
  }

  /** Returns the queue that was removed, if there was one. */
  remove(name: string): QueueInfo | undefined {
    const queue = this.#byName.get(name);
    this.#byName.delete(name);
    queue?.parent?.children.splice(queue.parent.children.indexOf(queue), 1);
    queue?.parent?.readMin();
    return queue;
  }

  #create(name: string, parent: QueueInfo | undefined): QueueInfo {
    return new QueueInfo(this.#nextId++, name, parent, this.scale, this.onReorder);
  }
}
