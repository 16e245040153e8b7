/** A task that lived no longer than this suggests that the next will not either. */
const BRIEF_MS = 10;
const LONGEST_WAIT_MS = 2;

/**
 * Making a process blocks the supervisor for longer than a trivial task runs. While tasks are that brief, a start
 * lets the one before it end first, so that the server works on that end while this process is being made.
 */
export class Turnstile {
  #areBrief = false;
  #previous: Promise<unknown> | undefined;

  get isClosed(): boolean {
    return this.#areBrief && this.#previous !== undefined;
  }

  async pass(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([this.#previous, new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS)))]);
    clearTimeout(timer);
    // Its end is sent at the close of this tick.
    await new Promise(setImmediate);
  }

  note(ended: Promise<unknown>): void {
    const startMs = performance.now();
    this.#previous = ended;
    void ended.then(() => {
      this.#areBrief = performance.now() - startMs <= BRIEF_MS;
      if (this.#previous === ended) this.#previous = undefined;
    });
  }
}
