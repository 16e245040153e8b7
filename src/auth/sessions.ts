import type { Clock } from "../runtime/clock.ts";
import type { Committer } from "../store/committer.ts";
import { SESSIONS, type SessionRecord } from "../store/session-record.ts";

const LIFE_MS = 7 * 24 * 3_600_000;
const MOST_PER_CREDENTIAL = 50;

/** The browsers that are signed in. They are stored, so that a restart signs nobody out. */
export class Sessions {
  readonly #byId: Map<string, SessionRecord>;

  constructor(
    private readonly deps: { readonly clock: Clock; readonly committer: Committer },
    stored: readonly SessionRecord[],
  ) {
    const oldestFirst = stored.toSorted((a, b) => a.expiresAtMs - b.expiresAtMs);
    this.#byId = new Map(oldestFirst.map((session) => [session.id, session]));
  }

  find(id: string): SessionRecord | undefined {
    const session = this.#byId.get(id);
    return session && session.expiresAtMs > this.deps.clock.now() ? session : undefined;
  }

  async open(wanted: Omit<SessionRecord, "expiresAtMs">): Promise<SessionRecord> {
    const { clock, committer } = this.deps;
    const session = { ...wanted, expiresAtMs: clock.now() + LIFE_MS };
    this.#byId.set(session.id, session);
    committer.changes.collections.set(SESSIONS, session.id, session);
    const all = [...this.#byId.values()];
    const surplus = all.filter(({ credential }) => credential === session.credential).slice(0, -MOST_PER_CREDENTIAL);
    for (const { id } of [...surplus, ...all.filter(({ id }) => !this.find(id))]) this.#forget(id);
    await committer.flush();
    return session;
  }

  async close(id: string): Promise<void> {
    this.#forget(id);
    await this.deps.committer.flush();
  }

  #forget(id: string): void {
    this.#byId.delete(id);
    this.deps.committer.changes.collections.set(SESSIONS, id, undefined);
  }
}
