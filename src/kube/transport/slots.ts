import type { Call } from "./call.ts";

/** Background requests may fill this part of the slots, so that others arriving later need not wait. */
const BACKGROUND_SHARE = 1 / 4;

/** Bounds the requests in flight. They start in order of arrival, and background ones only when no other waits. */
export class Slots {
  readonly #waiting = new Set<() => void>();
  readonly #waitingInBackground = new Set<() => void>();
  #taken = 0;

  constructor(private readonly size: number) {}

  async run<T>(call: Call, background: boolean, work: () => Promise<T>): Promise<T> {
    const queue = background ? this.#waitingInBackground : this.#waiting;
    let admit = (): void => {};
    const admitted = new Promise<void>((resolve) => {
      admit = resolve;
    });
    queue.add(admit);
    this.#fill();
    try {
      await call.step(admitted);
      return await work();
    } finally {
      if (!queue.delete(admit)) this.#taken--;
      this.#fill();
    }
  }

  #fill(): void {
    this.#admit(this.#waiting, this.size);
    this.#admit(this.#waitingInBackground, this.size * BACKGROUND_SHARE);
  }

  #admit(queue: Set<() => void>, upTo: number): void {
    if (this.#taken >= upTo) return;
    for (const admit of queue) {
      queue.delete(admit);
      admit();
      if (++this.#taken >= upTo) return;
    }
  }
}
