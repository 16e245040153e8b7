import type { AnyExecutor } from "../../executors/pods.ts";
import { messageOf } from "../../model/errors.ts";
import { Controller } from "../../runtime/controller.ts";
import type { Kernel } from "../kernel/index.ts";

const RETRY = { firstMs: 250, longestMs: 30_000 };

/** One kind of call to an executor. It is given only an id, reads the present state, and is run again if it throws. */
export interface Operation {
  readonly workers: number;
  run(id: string, connection: Connection): Promise<void>;
  failed?(id: string, message: string): void;
}

export interface ConnectionDeps extends Pick<Kernel, "clock" | "log"> {
  /** Where another replica could take over, this throws unless it is sure that none has. */
  readonly confirmLead?: () => Promise<void>;
}

/** Contact with a cluster, from when it has been read in full until contact is lost. Queued operations end with it. */
export class Connection {
  /** The ids of jobs whose gang is being prepared. Their tasks are neither started nor stopped meanwhile. */
  readonly preparing = new Set<string>();
  /** The ids of tasks that run here and that no live job has. */
  readonly strays = new Set<string>();
  isClosed = false;
  readonly #controllers = new Map<Operation, Controller<string>>();

  constructor(
    private readonly deps: ConnectionDeps,
    readonly cluster: string,
    readonly executor: AnyExecutor,
  ) {}

  get isBackedUp(): boolean {
    for (const controller of this.#controllers.values()) if (controller.isBackedUp) return true;
    return false;
  }

  enqueue(operation: Operation, id: string): void {
    if (!this.isClosed) (this.#controllers.get(operation) ?? this.#controllerFor(operation)).add(id);
  }

  warn(id: string, error: unknown): void {
    const { cluster } = this;
    this.deps.log.warn({ cluster, id, cause: messageOf(error) }, "an executor failed, and will be asked again");
  }

  close(): void {
    this.isClosed = true;
    for (const controller of this.#controllers.values()) controller.stop();
  }

  #controllerFor(operation: Operation): Controller<string> {
    const { clock, confirmLead } = this.deps;
    const run = (id: string): Promise<void> => operation.run(id, this);
    const controller = new Controller<string>({
      clock,
      backoff: RETRY,
      workers: operation.workers,
      reconcile: confirmLead ? (id) => confirmLead().then(() => run(id)) : run,
      onError: (id, error) => {
        this.warn(id, error);
        operation.failed?.(id, messageOf(error));
      },
    });
    this.#controllers.set(operation, controller);
    return controller;
  }
}
