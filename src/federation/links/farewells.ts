import type { PartyServices } from "../../control/index.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import { FAREWELLS, type FarewellRecord } from "../../store/federation-records.ts";
import type { Channel } from "../wire/channel.ts";
import { Refused } from "../wire/messages.ts";

const RETRY = { firstMs: 500, longestMs: 60_000 };
const LIFE_MS = 30 * 86_400_000;

/** Tells hosts that this party has left. It goes on trying, also after a restart, until each has heard. */
export class Farewells {
  readonly #unsaid = new Map<string, { readonly record: FarewellRecord; readonly saying: AbortController }>();
  #isClosed = false;

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer">,
    private readonly call: (farewell: FarewellRecord, signal: AbortSignal) => Promise<Channel>,
  ) {}

  /** Resolves after the first try. */
  async say(to: Omit<FarewellRecord, "untilMs">): Promise<void> {
    const { services } = this;
    const record = { ...to, untilMs: services.clock.now() + LIFE_MS };
    const signal = this.#begin(record);
    await services.committer.durably(() => services.committer.changes.collections.set(FAREWELLS, record.host, record));
    if (!(await this.#try(record, signal))) void this.#keepTrying(record, signal);
  }

  resume(record: FarewellRecord): void {
    void this.#keepTrying(record, this.#begin(record));
  }

  /**
   * Joins a host again. It hears first that the old link has ended, so that the work of that one ends too, and it never
   * hears so later, which would end the new one.
   */
  async before<Result>(host: string, join: () => Promise<Result>): Promise<Result> {
    const record = this.#unsaid.get(host)?.record;
    if (record) await this.#try(record, this.#begin(record));
    try {
      return await join();
    } catch (error) {
      if (record && this.#unsaid.get(host)?.record === record) this.resume(record);
      throw error;
    }
  }

  forget(host: string): void {
    this.#unsaid.get(host)?.saying.abort();
    if (!this.#unsaid.delete(host)) return;
    this.services.committer.changes.collections.set(FAREWELLS, host, undefined);
    this.services.committer.wake();
  }

  close(): void {
    this.#isClosed = true;
    for (const { saying } of this.#unsaid.values()) saying.abort();
  }

  #begin(record: FarewellRecord): AbortSignal {
    const saying = new AbortController();
    this.#unsaid.get(record.host)?.saying.abort();
    this.#unsaid.set(record.host, { record, saying });
    if (this.#isClosed) saying.abort();
    return saying.signal;
  }

  async #keepTrying(record: FarewellRecord, signal: AbortSignal): Promise<void> {
    for (let failures = 1; !signal.aborted; failures++) {
      await sleep(this.services.clock, backoffMs(RETRY, failures), signal);
      if (!signal.aborted) await this.#try(record, signal);
    }
  }

  /** Says whether there is no more need to. */
  async #try(record: FarewellRecord, signal: AbortSignal): Promise<boolean> {
    try {
      (await this.call(record, signal)).close("this party has left");
    } catch (error) {
      const isKnown = error instanceof Refused && error.code === "Revoked";
      if (!isKnown && this.services.clock.now() < record.untilMs) return false;
    }
    if (!signal.aborted) this.forget(record.host);
    return true;
  }
}
