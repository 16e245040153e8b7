import type { MusterClient } from "../../client/client.ts";
import { LIMITS } from "../../model/limits.ts";
import type { LogChunk, OutputTaken } from "../../model/schemas/requests.ts";

/** This interval is well within the silence after which the server takes its reader to have gone. */
const REPORT_EVERY_MS = 1500;
/** This amount is well below what the server buffers before it makes a task wait, so a prompt reader slows no task. */
const REPORT_EVERY_BYTES = 8 * 2 ** 20;

/** Tells the server that `run` is still there and how far it has got, also while it waits for its own reader. */
export class Attachment {
  readonly #unreported = new Map<string, OutputTaken["tasks"][number]>();
  readonly #timer = setInterval(() => void this.#report(), REPORT_EVERY_MS);
  readonly #closed = new AbortController();
  #bytes = 0;
  #isReporting = false;

  constructor(
    private readonly client: MusterClient,
    private readonly jobId: string,
  ) {}

  /** Notes that the task's output has been passed on up to `position`. */
  took({ task, attempt, data }: LogChunk, position: number): void {
    this.#unreported.set(`${task} ${attempt}`, { task, attempt, offset: position });
    this.#bytes += data.length;
    if (this.#bytes >= REPORT_EVERY_BYTES) void this.#report();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#closed.abort();
  }

  async #report(): Promise<void> {
    if (this.#isReporting) return;
    this.#isReporting = true;
    this.#bytes = 0;
    const sent = [...this.#unreported].slice(0, LIMITS.itemsPerCall);
    try {
      await this.client.reportTaken(this.jobId, { tasks: sent.map(([, taken]) => taken), signal: this.#closed.signal });
      for (const [key, taken] of sent) if (this.#unreported.get(key) === taken) this.#unreported.delete(key);
    } catch {
      // The stream of output meets the same failure and deals with it, and the next report has all of this one.
    }
    this.#isReporting = false;
  }
}
