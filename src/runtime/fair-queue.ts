interface Share {
  running: number;
  readonly waiting: Set<() => void>;
}

/** Lets in so many callers at once, and fewer of any one user. The users who wait take turns. */
export class FairQueue {
  readonly #shares = new Map<string, Share>();
  /** The users who wait only for a free place, the next one first. */
  readonly #ready = new Set<Share>();
  #running = 0;

  constructor(private readonly most: { readonly inAll: number; readonly perUser: number }) {}

  /** Resolves with the function that gives the place up again. */
  async enter(user: string): Promise<() => void> {
    const share = this.#shares.get(user) ?? { running: 0, waiting: new Set() };
    this.#shares.set(user, share);
    await new Promise<void>((resolve) => {
      share.waiting.add(resolve);
      this.#admit(share);
    });
    return () => {
      this.#running--;
      if (--share.running + share.waiting.size === 0) this.#shares.delete(user);
      this.#admit(share);
    };
  }

  async run<Result>(user: string, work: () => Promise<Result>): Promise<Result> {
    const leave = await this.enter(user);
    try {
      return await work();
    } finally {
      leave();
    }
  }

  #admit(changed: Share): void {
    this.#noteIfReady(changed);
    for (const share of this.#ready) {
      if (this.#running === this.most.inAll) return;
      const [next] = share.waiting;
      this.#running++;
      share.running++;
      if (next && share.waiting.delete(next)) next();
      this.#ready.delete(share);
      this.#noteIfReady(share);
    }
  }

  #noteIfReady(share: Share): void {
    if (share.waiting.size > 0 && share.running < this.most.perUser) this.#ready.add(share);
  }
}
