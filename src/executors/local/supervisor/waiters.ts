/** A waiter may have left, so none is kept for long. A waiter that is still there calls again. */
const LONGEST_WAIT_MS = 10_000;

/** The requests that wait for news of a task. */
export class Waiters {
  readonly #waiting = new Map<string, { readonly woken: Promise<void>; readonly wake: () => void }>();

  wait(id: string): Promise<void> {
    const shared = this.#waiting.get(id);
    if (shared) return shared.woken;
    const timer = setTimeout(() => this.wake(id), LONGEST_WAIT_MS);
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => (wake = resolve)).then(() => clearTimeout(timer));
    this.#waiting.set(id, { woken, wake });
    return woken;
  }

  wake(id: string): void {
    this.#waiting.get(id)?.wake();
    this.#waiting.delete(id);
  }
}
