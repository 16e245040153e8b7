import { setMaxListeners } from "node:events";
import type { Cancel, Clock } from "../../runtime/clock.ts";
import { type KubeError, localError } from "../errors.ts";

/** The life of one request, which its deadline, its caller or the closing of the client may cut short. */
export class Call {
  /** Why the call was cut short. */
  error: KubeError | undefined;
  #deadlineMs = Number.POSITIVE_INFINITY;
  #cancelDeadline: Cancel | undefined;
  #interrupt: ((error: KubeError) => void) | undefined;

  constructor(
    private readonly clock: Clock,
    /** What error messages call the request, such as "GET /api/v1/pods". */
    readonly name: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    if (!signal) return;
    // One signal may cover a whole burst of requests.
    setMaxListeners(0, signal);
    if (signal.aborted) this.cancel();
    else signal.addEventListener("abort", this.cancel);
  }

  get leftMs(): number {
    return this.#deadlineMs - this.clock.now();
  }

  readonly cancel = (): void => this.#fail(localError("Cancelled", `${this.name} was cancelled`));

  /** Replaces the deadline. An undefined timeout removes it. */
  limit(timeoutMs: number | undefined): void {
    this.#cancelDeadline?.();
    this.#deadlineMs = this.clock.now() + (timeoutMs ?? Number.POSITIVE_INFINITY);
    if (timeoutMs === undefined) return;
    this.#cancelDeadline = this.clock.after(timeoutMs, () =>
      this.#fail(localError("DeadlineExceeded", `${this.name} got no answer in ${timeoutMs / 1000} s`)),
    );
  }

  /** Waits for the next step, unless the call is cut short first. A call takes one step at a time. */
  step<T>(work: T | Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#interrupt = reject;
      if (this.error) reject(this.error);
      Promise.resolve(work).then(resolve, reject);
    });
  }

  async pause(delayMs: number): Promise<void> {
    let cancel: Cancel | undefined;
    const passed = new Promise<void>((resolve) => {
      cancel = this.clock.after(delayMs, resolve);
    });
    await this.step(passed).finally(cancel);
  }

  finish(): void {
    this.#cancelDeadline?.();
    this.signal?.removeEventListener("abort", this.cancel);
  }

  #fail(error: KubeError): void {
    this.error ??= error;
    this.#interrupt?.(this.error);
  }
}
