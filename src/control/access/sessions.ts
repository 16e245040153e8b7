import { SESSIONS, type SessionRecord } from "../../store/session-record.ts";
import type { World } from "../world.ts";

export type { SessionRecord };

const LIFE_MS = 7 * 24 * 3_600_000;
const MOST_PER_CREDENTIAL = 50;

/** The browsers that are signed in. They are stored, so that a restart signs nobody out. */
export class Sessions {
  readonly #byId: Map<string, SessionRecord>;

  constructor(
    private readonly world: Pick<World, "clock" | "ledger">,
    stored: readonly SessionRecord[],
  ) {
    const oldestFirst = stored.toSorted((a, b) => a.expiresAtMs - b.expiresAtMs);
    this.#byId = new Map(oldestFirst.map((session) => [session.id, session]));
  }

  find(id: string): SessionRecord | undefined {
    const session = this.#byId.get(id);
    return session && session.expiresAtMs > this.world.clock.now() ? session : undefined;
  }

  async open(wanted: Omit<SessionRecord, "expiresAtMs">): Promise<SessionRecord> {
    const { clock, ledger } = this.world;
    const session = { ...wanted, expiresAtMs: clock.now() + LIFE_MS };
    this.#byId.set(session.id, session);
    ledger.changes.shelves.set(SESSIONS, session.id, session);
    const all = [...this.#byId.values()];
    const surplus = all.filter(({ credential }) => credential === session.credential).slice(0, -MOST_PER_CREDENTIAL);
    for (const { id } of [...surplus, ...all.filter(({ id }) => !this.find(id))]) this.#forget(id);
    await ledger.flush();
    return session;
  }

  async close(id: string): Promise<void> {
    this.#forget(id);
    await this.world.ledger.flush();
  }

  #forget(id: string): void {
    this.#byId.delete(id);
    this.world.ledger.changes.shelves.set(SESSIONS, id, undefined);
  }
}
