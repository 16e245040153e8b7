import type { PartyServices } from "../../control/index.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import { LEAVE_NOTICES, type LeaveNoticeRecord } from "../../store/federation-records.ts";
import type { Channel } from "../wire/channel.ts";
import { Refused } from "../wire/messages.ts";

const RETRY = { firstMs: 500, longestMs: 60_000 };
const LIFE_MS = 30 * 86_400_000;

/** Tells hosts that this party has left. It goes on trying, also after a restart, until each has heard. */
export class LeaveNotices {
  readonly #pending = new Map<string, { readonly record: LeaveNoticeRecord; readonly sending: AbortController }>();
  #isClosed = false;

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer">,
    private readonly call: (notice: LeaveNoticeRecord, signal: AbortSignal) => Promise<Channel>,
  ) {}

  /** Stores a leave notice and starts sending it. Resolves after the first try. */
  async send(to: Omit<LeaveNoticeRecord, "untilMs">): Promise<void> {
    const { clock, committer } = this.services;
    const record = { ...to, untilMs: clock.now() + LIFE_MS };
    const signal = this.#begin(record);
    await committer.durably(() => committer.changes.collections.set(LEAVE_NOTICES, record.host, record));
    if (!(await this.#try(record, signal))) void this.#keepTrying(record, signal);
  }

  resume(record: LeaveNoticeRecord): void {
    void this.#keepTrying(record, this.#begin(record));
  }

  /**
   * Runs a join, after sending any pending notice to that host, so that the old link's work ends. The notice is never
   * sent after the join has succeeded, since it would end the new link.
   */
  async beforeJoin<Result>(host: string, join: () => Promise<Result>): Promise<Result> {
    const record = this.#pending.get(host)?.record;
    if (record) await this.#try(record, this.#begin(record));
    try {
      return await join();
    } catch (error) {
      if (record && this.#pending.get(host)?.record === record) this.resume(record);
      throw error;
    }
  }

  forget(host: string): void {
    this.#pending.get(host)?.sending.abort();
    if (!this.#pending.delete(host)) return;
    this.services.committer.changes.collections.set(LEAVE_NOTICES, host, undefined);
    this.services.committer.wake();
  }

  close(): void {
    this.#isClosed = true;
    for (const { sending } of this.#pending.values()) sending.abort();
  }

  #begin(record: LeaveNoticeRecord): AbortSignal {
    const sending = new AbortController();
    this.#pending.get(record.host)?.sending.abort();
    this.#pending.set(record.host, { record, sending });
    if (this.#isClosed) sending.abort();
    return sending.signal;
  }

  async #keepTrying(record: LeaveNoticeRecord, signal: AbortSignal): Promise<void> {
    for (let failures = 1; !signal.aborted; failures++) {
      await sleep(this.services.clock, backoffMs(RETRY, failures), signal);
      if (!signal.aborted) await this.#try(record, signal);
    }
  }

  /** Sends a notice once, and returns true if no more tries are needed. */
  async #try(record: LeaveNoticeRecord, signal: AbortSignal): Promise<boolean> {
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
