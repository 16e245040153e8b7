export type Release = () => void;

interface Claim {
  readonly amount: number;
  readonly grant: () => void;
}

interface Account {
  held: number;
  readonly waiting: Set<Claim>;
}

/**
 * A stock of something, such as bytes, of which each user may hold so much and all together so much. Those who wait
 * take turns by user. An amount above a limit is granted when nothing else is held, so every claim is served in the end.
 */
export class Allowance {
  readonly #accounts = new Map<string, Account>();
  /** The accounts that have a claim waiting, in the order of their turns. */
  readonly #line = new Set<Account>();
  #held = 0;

  constructor(private readonly most: { readonly each: number; readonly all?: number }) {}

  heldBy(user: string): number {
    return this.#accounts.get(user)?.held ?? 0;
  }

  waitingOf(user: string): number {
    return this.#accounts.get(user)?.waiting.size ?? 0;
  }

  /** Waits for the amount, unless the signal aborts first. The result must be called once, to give it back. */
  take(user: string, amount = 1, signal?: AbortSignal): Promise<Release> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const account = this.#accounts.get(user) ?? { held: 0, waiting: new Set() };
      const settle = (): void => {
        if (account.waiting.size === 0) this.#line.delete(account);
        if (account.waiting.size === 0 && account.held === 0) this.#accounts.delete(user);
        this.#serve();
      };
      const withdraw = (): void => {
        account.waiting.delete(claim);
        settle();
        reject(signal?.reason);
      };
      const release = (): void => {
        this.#charge(account, -amount);
        settle();
      };
      const grant = (): void => {
        signal?.removeEventListener("abort", withdraw);
        resolve(release);
      };
      const claim = { amount, grant };
      signal?.addEventListener("abort", withdraw);
      account.waiting.add(claim);
      this.#accounts.set(user, account);
      this.#line.add(account);
      this.#serve();
    });
  }

  #serve(): void {
    const { each, all = Number.POSITIVE_INFINITY } = this.most;
    for (const account of this.#line) {
      const [claim] = account.waiting;
      if (!claim || (account.held > 0 && account.held + claim.amount > each)) continue;
      // Smaller claims do not pass one that waits for the common stock, or it might never be served.
      if (this.#held > 0 && this.#held + claim.amount > all) return;
      this.#charge(account, claim.amount);
      account.waiting.delete(claim);
      this.#line.delete(account);
      if (account.waiting.size > 0) this.#line.add(account);
      claim.grant();
    }
  }

  #charge(account: Account, amount: number): void {
    account.held += amount;
    this.#held += amount;
  }
}
