import type { PartyServices } from "../../control/index.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { LinkState } from "../../model/schemas/party.ts";
import { quote } from "../../model/wording.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { type Cancel, sleep } from "../../runtime/clock.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { Changes } from "../../store/changes.ts";
import type { Channel } from "../wire/channel.ts";
import { type Question, Refused } from "../wire/messages.ts";
import { Requests } from "../wire/requests.ts";
import { SyncSession } from "../wire/sync-session.ts";

const REDIAL = { firstMs: 100, longestMs: 5000 };
/** After a connection that worked the backoff starts anew, but not so low that one which always breaks would spin. */
const FAILURES_AFTER_SYNC = 3;
/** A member that has not dialled within this time is taken to be unreachable. */
const FIRST_DIAL_MS = 30_000;
const BYTES = { perSecond: 8 * 2 ** 20, most: 16 * 2 ** 20 };

/** What the other party is to this one. */
export type LinkRole = "host" | "member";

/** Takes one kind of object from other parties. Every value is untrusted. */
export interface Inbox {
  /** Lists the names of the objects that have been taken from the party. */
  names(party: string): Iterable<string>;
  take(party: string, name: string, value: unknown): void;
  /** Drops an object, because the party has withdrawn it or is no longer linked. */
  drop(party: string, name: string, cause: "Withdrawn" | "LinkRemoved"): void;
}

export interface PeerOptions {
  readonly party: string;
  /** The inbox for each kind of object. Whatever else the other side sends is refused. */
  readonly inboxes: ReadonlyMap<string, Inbox>;
  readonly workers: () => number;
  /** Makes the handler of one connection's requests for logs. */
  readonly logReader: (closed: AbortSignal) => (question: Extract<Question, { ask: "logs" }>) => Promise<unknown>;
  readonly onChange: () => void;
}

/** Another party in one role, host or member: the objects to send it, and the connection that carries them. */
export class Peer {
  readonly outbox = new Map<string, string>();
  #session: SyncSession | undefined;
  #problem: Reason | undefined;
  #cancelWait: Cancel | undefined;
  #unstored: { readonly changes: Changes; readonly values: Map<string, string | undefined> } | undefined;
  readonly #bucket: TokenBucket;
  readonly #closed = new AbortController();

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer">,
    private readonly options: PeerOptions,
  ) {
    this.#bucket = new TokenBucket(services.clock, BYTES);
  }

  get state(): LinkState {
    if (this.#session) return this.#session.isSynced ? "Synced" : "Syncing";
    return this.#problem ? "Unreachable" : "Connecting";
  }

  get problem(): Reason | undefined {
    const declineMessage = this.#session?.declineMessage;
    return declineMessage === undefined ? this.#problem : { reason: "Declined", message: declineMessage };
  }

  get requests(): Requests | undefined {
    return this.#session?.requests;
  }

  /** Sends an object once all changes so far are stored. An undefined value withdraws it. */
  publish(key: string, value: object | undefined): void {
    const { committer } = this.services;
    if (this.#unstored?.changes !== committer.changes) {
      const values = new Map<string, string | undefined>();
      this.#unstored = { changes: committer.changes, values };
      committer.afterCommit(() => this.#post(values));
    }
    this.#unstored.values.set(key, value && JSON.stringify(value));
  }

  /** At the host, waits for the member to dial, and marks it unreachable if it does not in time. */
  awaitDial(): void {
    const message = `${this.options.party} has not dialled since this server started`;
    this.#cancelWait = this.services.clock.after(FIRST_DIAL_MS, () =>
      this.#markUnreachable({ reason: "NoCall", message }),
    );
  }

  /**
   * At the member, keeps a connection to the host. Resolves once the peer is closed, or the host has revoked the link.
   */
  async keepDialling(connect: (signal: AbortSignal) => Promise<Channel>): Promise<"closed" | "revoked"> {
    const { clock } = this.services;
    const { signal } = this.#closed;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        if (await this.run(await connect(signal))) failures = Math.min(failures, FAILURES_AFTER_SYNC);
      } catch (error) {
        if (error instanceof Refused && error.code === "Revoked" && !signal.aborted) return "revoked";
        this.#markUnreachable({
          reason: error instanceof Refused ? "Refused" : "CannotConnect",
          message: messageOf(error),
        });
      }
      await sleep(clock, backoffMs(REDIAL, failures), signal);
    }
    return "closed";
  }

  /** Syncs over a channel, which replaces any earlier one. Once it is over, resolves with whether it reached Synced. */
  async run(channel: Channel): Promise<boolean> {
    if (this.#closed.signal.aborted) {
      channel.close("the link is closed");
      return false;
    }
    const { services, options } = this;
    this.#cancelWait?.();
    this.#session?.requests.close("a newer connection has taken its place");
    const requests = new Requests(channel, services.clock, this.#bucket);
    const session = new SyncSession(requests, {
      clock: services.clock,
      outbox: this.outbox,
      workers: options.workers,
      keepOnly: async (keys) => {
        // The index comes once, so it is applied even while nothing can be stored.
        this.#dropAllBut(keys, "Withdrawn");
        await this.#store(() => undefined);
      },
      take: (key, value) => this.#store(() => this.#take(key, value)),
      answer: options.logReader(requests.signal),
      onChange: () => this.#session === session && options.onChange(),
    });
    this.#session = session;
    this.#problem = undefined;
    options.onChange();
    const message = await session.run();
    if (this.#session === session) {
      this.#session = undefined;
      this.#markUnreachable({ reason: "Disconnected", message });
    }
    return session.isSynced;
  }

  /** Closes the peer and drops every object that came from it, because the link is removed. */
  remove(): void {
    this.close();
    this.#dropAllBut(new Set(), "LinkRemoved");
  }

  close(): void {
    this.#closed.abort();
    this.#cancelWait?.();
    this.#session?.requests.close("the link is closed");
    this.#session = undefined;
  }

  /** Stores a change. The cause of a database failure is kept from the other party. */
  async #store(change: () => void): Promise<void> {
    const { committer } = this.services;
    const hide = (): never => {
      throw new MusterError("Unavailable", "it cannot be stored just now");
    };
    if (committer.failure) hide();
    change();
    await committer.flush().catch(hide);
  }

  #post(values: ReadonlyMap<string, string | undefined>): void {
    for (const [key, value] of values) {
      if (this.outbox.get(key) === value) continue;
      if (value === undefined) this.outbox.delete(key);
      else this.outbox.set(key, value);
      this.#session?.changed(key);
    }
  }

  #take(key: string, value: unknown): void {
    const { party, inboxes } = this.options;
    const [kind = "", name = ""] = key.split("/");
    const inbox = inboxes.get(kind);
    if (!inbox) throw new MusterError("Unsupported", `objects of the kind ${quote(kind)} are not taken from ${party}`);
    if (value === undefined) return inbox.drop(party, name, "Withdrawn");
    inbox.take(party, name, value);
  }

  #dropAllBut(keys: ReadonlySet<string>, cause: "Withdrawn" | "LinkRemoved"): void {
    const { party, inboxes } = this.options;
    for (const [kind, inbox] of inboxes) {
      for (const name of [...inbox.names(party)]) if (!keys.has(`${kind}/${name}`)) inbox.drop(party, name, cause);
    }
  }

  #markUnreachable(problem: Reason): void {
    if (this.#closed.signal.aborted) return;
    this.#problem = problem;
    this.options.onChange();
  }
}
