import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { MusterError } from "../../model/errors.ts";
import type { DescribedKind } from "../../model/schemas/job-kind.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import { CHECK } from "../bounds/bounds.ts";
import type { Order, Outcome, Result } from "./messages.ts";

/** A thread that has had nothing to do for this long is ended, which gives its memory back. */
const IDLE_MS = 60_000;
const ADVICE = "send it in several calls";

export interface ThreadOptions {
  /** The built main.ts. */
  readonly program: URL;
  readonly jobKinds: readonly DescribedKind[];
  readonly most?: { readonly timeMs: number; readonly heapMib: number };
}

/** The checker's thread. It is started when it is needed, does one order at a time, and is ended if one costs too much. */
export class CheckerThread {
  readonly #one = new Semaphore(1);
  #worker: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(private readonly options: ThreadOptions) {}

  async carryOut(order: Order): Promise<Result> {
    const outcome = await this.#one.run(() => this.#ask(order));
    if ("pieces" in outcome) return outcome;
    const { code, message, issues } = outcome.fault;
    throw new MusterError(code, message, issues);
  }

  async stop(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    clearTimeout(this.#idle);
    await worker?.terminate();
  }

  #start(heapMib: number): Worker {
    const { program, jobKinds } = this.options;
    const worker = new Worker(program, { workerData: jobKinds, resourceLimits: { maxOldGenerationSizeMb: heapMib } });
    worker.unref();
    // It may also fail when no order waits for it, as while it is being ended.
    return worker.on("error", () => {
      if (this.#worker === worker) this.#worker = undefined;
    });
  }

  async #ask(order: Order): Promise<Outcome> {
    const { timeMs, heapMib } = this.options.most ?? CHECK;
    clearTimeout(this.#idle);
    this.#worker ??= this.#start(heapMib);
    const late = AbortSignal.timeout(timeMs);
    try {
      this.#worker.postMessage(order);
      const [outcome] = await once(this.#worker, "message", { signal: late });
      this.#idle = setTimeout(() => void this.stop(), IDLE_MS).unref();
      return outcome;
    } catch (error) {
      await this.stop();
      if (late.aborted) throw new MusterError("TooLarge", `checking a body may take ${timeMs / 1000}s; ${ADVICE}`);
      if (Object(error).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
      throw new MusterError("TooLarge", `checking a body may take ${heapMib} MiB of memory; ${ADVICE}`);
    }
  }
}
